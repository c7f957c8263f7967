/* The functions of the running kernel and of its modules. */
#pragma once

#include "symbols/objects.h"
#include "symbols/space.h"

/*
 * Adds an object for the kernel and one for each module, from a list such as /proc/kallsyms.
 * Returns a space in which every address that no module holds is the kernel's.
 */
struct space *read_kallsyms(const char *path, struct objects *objects);
