/* The symbols that were stripped from a file, and kept elsewhere. */
#pragma once

#include "base/arena.h"
#include "symbols/elf/elf_file.h"

#include <sys/stat.h>

struct debug_file {
	int fd;
	struct stat status; /* before it was read */
	void *image; /* in place of `fd`, for a file that was packed into another */
	struct elf_file elf;
};

/*
 * Looks by build id and by debug link, under each root that roots.h tries for `pid`, and
 * last in the file's own .gnu_debugdata. `path` is that of `file`. False if nothing is proven to
 * belong to it.
 */
bool debug_file_open(struct debug_file *debug, const struct elf_file *file, const char *path,
		     int32_t pid) MUST_USE;
/* The same, for a file that has this section, such as .debug_info, rather than .symtab. */
bool debug_file_open_with(struct debug_file *debug, const struct elf_file *file, const char *path,
			  int32_t pid, const char *section) MUST_USE;
/* Takes over `fd`, which may be -1. False if it is no ELF file. */
bool debug_file_adopt(struct debug_file *debug, int fd) MUST_USE;
/* If so, what was read may be of two builds. */
bool debug_file_has_changed(const struct debug_file *debug);
/* Closes its descriptor. The sections that were read so far stay. */
void debug_file_let_go(struct debug_file *debug);
/* Also after a failed open. */
void debug_file_close(struct debug_file *debug);

/*
 * As open_regular(), for a file that describes `program`. Anyone can copy a build id, so it
 * must belong to root, to us or to the program's owner.
 */
int open_companion(const char *path, const struct elf_file *program);

/* Where a distribution installs the debug file of that build. */
char *debug_path_by_build_id(struct arena *arena, const struct build_id *id);
