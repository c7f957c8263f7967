/* The machine code of one function in jitdump files. A recording keeps only its name and lines. */
#pragma once

#include "base/vector.h"

struct dumped_code {
	const char *name;
	uint64_t start, size;
	uint64_t ended_ns; /* code that was loaded after the recording is of another run */
	/* What was found so far. */
	uint8_t *bytes; /* the caller's, with room for `size` */
	uint16_t elf_machine;
	bool is_found;
	bool is_ambiguous; /* different code had that name and place */
};

void dumped_code_search(struct dumped_code *code, int fd);
