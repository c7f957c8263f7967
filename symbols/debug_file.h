/* The separate file that holds what was stripped from another. */
#pragma once

#include "symbols/elf_file.h"

/*
 * Looks by build id and by debug link, under the root of process `pid` (unless 0) and under ours.
 * `path` is that of `file`. Returns a descriptor of a file that is proven to belong, or -1.
 */
int open_debug_file(const struct elf_file *file, const char *path, int32_t pid);
