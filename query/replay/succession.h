/* Generated functions that lay in one place in turn. All zeros is a recording with none. */
#pragma once

#include "query/replay/names.h"
#include "symbols/jit/lines.h"

/* All the functions of one such object. */
struct object_code {
	struct jit_lines lines;
	u32_vector functions; /* for each line */
};

struct succession {
	VECTOR(struct object_code) code_by_object;
	struct map by_object;
};

/* After names_seal(). */
void succession_init(struct succession *succession, const struct names *names);
void succession_deinit(struct succession *succession);

/*
 * After names_resolve(), which knows only the last function in each place. Where that changes
 * between the block's two times, the block gains locations and frames.
 */
void succession_resolve(const struct succession *succession, const struct names *names,
			uint64_t first_ns, uint64_t last_ns, struct block *block);
