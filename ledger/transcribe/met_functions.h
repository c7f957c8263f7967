/*
 * The functions of one object that blocks have hit. They are few beside all that it has, and a
 * block asks for its addresses in rising order, so one pass over them answers nearly all.
 */
#pragma once

#include "base/vector.h"

struct met_function {
	uint64_t start;
	uint32_t size;
	bool is_unnamed, interprets_python;
};

/* All zeros is an empty one. */
struct met_functions {
	VECTOR(struct met_function) sorted, fresh;
	size_t at; /* where the last offset was looked for */
	uint64_t last_offset;
};

void met_functions_deinit(struct met_functions *met);

/* NULL if none holds the offset. The pointer holds until the next call. */
const struct met_function *met_functions_find(struct met_functions *met, uint64_t offset);
/* The one that was just not found. */
const struct met_function *met_functions_add(struct met_functions *met,
					     struct met_function function);
