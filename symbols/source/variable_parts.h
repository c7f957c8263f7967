/* From an offset in a global or static variable to the member of its type that lies there. */
#pragma once

#include "base/output.h"
#include "symbols/source/lines.h"

/* A build with no debug information on this machine gives one that knows no members. */
struct variable_parts *variable_parts_create(const struct source_build *build);
void variable_parts_destroy(struct variable_parts *parts);
DEFINE_AUTO_DESTROY(variable_parts)

/* Writes as in "[].key", or nothing. `start` is as elf_read_variables() gives it. */
void variable_parts_write(struct variable_parts *parts, uint64_t start, uint64_t within,
			  struct output *path);
