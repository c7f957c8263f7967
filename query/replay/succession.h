/* Generated functions that lay in one place in turn. All zeros is a recording with none. */
#pragma once

#include "query/replay/names.h"
#include "symbols/jit/lines.h"

/* All the functions of one process's generated code. */
struct object_code {
	struct jit_lines lines;
	u32_vector functions; /* for each line */
	bool is_dated; /* some hold only from a time on */
};

struct succession {
	VECTOR(struct object_code) code_by_object;
	struct map by_object;
	size_t functions; /* how many were looked at */
};

/* After each names_seal(). It takes in the functions that are new. */
void succession_update(struct succession *succession, const struct names *names);
void succession_deinit(struct succession *succession);

/*
 * After names_resolve(), which knows no times. Where the function in a place changes between the
 * block's two times, the block gains locations and frames.
 */
void succession_resolve(const struct succession *succession, const struct names *names,
			uint64_t first_ns, uint64_t last_ns, struct block *block);
