/*
 * A jitdump file, followed as it grows. Linux specifies the format in
 * tools/perf/Documentation/jitdump-specification.txt. All zeros is one of which nothing was read.
 */
#pragma once

#include "symbols/jit/lines.h"

struct jit_dump {
	uint64_t offset; /* of the next record; 0 before the header */
	const char *problem; /* why the rest is not read, or NULL */
	bool has_own_clock, is_from_v8;
	bool has_exact_addresses; /* some line lay where a writer that adds a header puts none */
	/* These records come ahead of the function that they describe. */
	byte_vector source_record, frame_table;
};

void jit_dump_deinit(struct jit_dump *dump);

/* Whether a mapping of that path is a runtime's way of announcing its dump. */
bool is_jit_dump(const char *path);
/* Adds the functions of the whole records that are new; as UNDATED, if it has its own clock. */
void jit_dump_read(struct jit_dump *dump, int fd, uint64_t size, struct jit_lines *lines);
