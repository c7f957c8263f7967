/* Applies a filter's patterns to blocks, for the readers that go readout by readout. */
#pragma once

#include "query/replay/filter.h"
#include "query/replay/names.h"

/* All zeros is an empty one. */
struct stack_filter {
	byte_vector verdict_by_function;
	/* By the frames of the block at hand. */
	byte_vector verdicts; /* with those of its callers */
	u32_vector shown; /* itself, or its nearest caller that is not hidden */
};

void stack_filter_deinit(struct stack_filter *stack_filter);
/* Drops the rows that it does not select, and the frames that it hides. For one thread only. */
void stack_filter_block(struct stack_filter *stack_filter, const struct filter *filter,
			struct names *names, struct block *block);
