/* A named function, and what the JIT maps have told since they were last asked. */
#pragma once

#include "base/arena.h"

struct code_function {
	uint64_t start, size; /* in the object's offsets. An object's functions do not overlap */
	const char *name; /* mangled; it holds until the next call */
	bool unnamed; /* only the range is known, and `name` is FILENAME+0xSTART */
	bool is_nested; /* it is a stretch of one of its table's `nested` */
};

struct generated_function {
	uint32_t object;
	struct code_function function; /* it overrides any earlier one that it overlaps */
	uint64_t since_ns; /* but only from this time on */
	const char *source; /* see source_table.h */
	uint32_t source_size;
};

/* Of the first event. */
struct generated_counts {
	uint64_t unnamed;
	uint64_t doubted; /* two functions lay there in turn, and it is not known when they changed
			   */
};

struct generated_object {
	uint32_t id;
	bool is_over; /* it is reported for the last time, and `counts` is complete */
	struct generated_counts counts;
};

/* All zeros is an empty one. */
struct generated_code {
	VECTOR(struct generated_function) functions;
	VECTOR(struct generated_object) objects; /* whose problem may have changed */
	struct arena names;
};

void generated_code_deinit(struct generated_code *code);
