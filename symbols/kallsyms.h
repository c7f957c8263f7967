/*
 * The functions of the running kernel and of its modules. The kernel takes some 50 ms to list them
 * all, so the list is read as late and as little as possible.
 */
#pragma once

#include "symbols/objects.h"
#include "symbols/space.h"

#include <stdio.h>

#define RUNNING_SYMBOLS "/proc/kallsyms"

struct kallsyms;

/* The running kernel's list, or a copy, which must be a regular file. NULL if it cannot be read. */
FILE *kallsyms_open(const char *path);

/* Adds the kernel to `objects`, which must outlive it. `modules_path` may be NULL. */
struct kallsyms *kallsyms_create(const char *kallsyms_path, const char *modules_path,
				 struct objects *objects);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_AUTO_DESTROY(kallsyms)

/* Now and then, looks whether modules have come or gone. It needs the two paths to be valid still.
 */
void kallsyms_follow_modules(struct kallsyms *kallsyms, uint64_t now_ns);
/* The kernel's own text, as far as the list has been read. No other code ever lies there. */
struct mapped_range kallsyms_text(const struct kallsyms *kallsyms);
/* Every address that no module holds is the kernel's. */
uint32_t kallsyms_object_at(struct kallsyms *kallsyms, uint64_t address);
/* Fills the kernel's table up to the function that holds the address. */
void kallsyms_read_past(struct kallsyms *kallsyms, uint64_t address);
/* Whether the kernel's text or its data ends there. */
bool kallsyms_ends_at(struct kallsyms *kallsyms, uint64_t address);
