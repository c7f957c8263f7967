/* The symbols that were stripped from a file, and kept elsewhere. */
#pragma once

#include "base/arena.h"
#include "symbols/elf_file.h"

struct debug_file {
	int fd;
	struct elf_file elf;
};

/*
 * Looks by build id and by debug link, under our root and that of process `pid` (unless 0), and
 * last in the file's own .gnu_debugdata. `path` is that of `file`. False if nothing is proven to
 * belong to it.
 */
bool debug_file_open(struct debug_file *debug, const struct elf_file *file, const char *path,
		     int32_t pid) MUST_USE;
/* Also after a failed open. */
void debug_file_close(struct debug_file *debug);

/* Where a distribution installs the debug file of that build. */
char *debug_path_by_build_id(struct arena *arena, const struct build_id *id);
