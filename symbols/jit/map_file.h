/* One process's JIT map, followed as it grows or is written anew. */
#pragma once

#include "symbols/jit/lines.h"
#include "symbols/jit/writer.h"

struct jit_file {
	struct jit_writer writer;
	struct jit_lines lines;
	size_t stale_lines; /* the first of `lines`, which are from before it was written anew */
	char *refusal; /* why it could not be read the last time, or NULL */
	bool closed; /* a file at its path is no longer its own */

	uint64_t inode, size, modified_ns; /* when it was last read */
	uint64_t offset, line_count; /* of the whole lines that were read */
	uint64_t first_bad_line; /* from 1; 0 for none */
	uint32_t tail_checksum; /* of the last bytes before `offset` */
};

void jit_file_deinit(struct jit_file *file);

/* Adds what was written since the last call. */
void jit_file_read(struct jit_file *file);
/* The same for the last time, when a line with no end will get none. */
void jit_file_close(struct jit_file *file);

/* Why it does not name some code. The caller frees it. */
char *jit_file_problem(const struct jit_file *file);
