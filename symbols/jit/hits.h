/*
 * Where and when one process ran generated code. A runtime may list a function long after it ran,
 * so these are kept, and looked up again as its lists grow. All zeros is none.
 */
#pragma once

#include "symbols/jit/generated.h"
#include "symbols/jit/map_file.h"

struct jit_hit {
	uint64_t address;
	struct time_span span; /* from its first sample to its last */
	uint64_t count; /* of the first event, in the samples whose innermost frame it is */
};

struct jit_hits {
	VECTOR(struct jit_hit) all;
	struct map by_code; /* an address, and the time at which the code there began */
	struct generated_counts counts; /* at the last review */
	bool misses; /* some hit had no line */
	/* That there was a hit, and a new one that had no line. Whoever reads these clears them. */
	bool was_hit, was_missed;

	struct map told; /* a function's start and serial, to its place in `told_since` */
	u64_vector told_since;
	uint32_t highest_told; /* of the serials */
	bool is_out_of_order; /* one was told after a later one, which it may now hide */
	size_t hits_at_retelling;

	size_t looked_up, lines_at_pruning, reports_since_review;
	uint64_t serials_at_review;
	uint32_t version_at_review;
};

void jit_hits_deinit(struct jit_hits *hits);

/* False, and nothing is noted, if the code there changed within the hit's span. */
bool jit_hits_note(struct jit_hits *hits, struct jit_file *file, struct jit_hit hit);
/* Adds the functions that were hit and are still to be told. Few hits before `now_ns` will come. */
void jit_hits_report(struct jit_hits *hits, struct jit_file *file, uint32_t object, uint64_t now_ns,
		     struct generated_code *code);
