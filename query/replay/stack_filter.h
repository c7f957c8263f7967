/* What a filter's patterns make of a stack: the one rule for sums and for rows. */
#pragma once

#include "query/replay/filter.h"
#include "query/replay/names.h"

/* A stack, built up from its outermost frame. */
struct filtered_stack {
	uint32_t shown; /* its innermost frame that is not hidden, as the caller numbers them */
	uint8_t innermost; /* enum frame_verdict: those of that frame */
	uint8_t all; /* and those of all its frames, joined */
};

/* With no frames, as a gap has, or with all of them hidden, `shown` is `nothing`. */
static inline struct filtered_stack stack_begin(const struct filter *filter, uint32_t nothing)
{
	return (struct filtered_stack){ nothing, (uint8_t)filter_judge_frame(filter, NULL, NULL) };
}

/* `verdicts` are from filter_judge_frame(). */
static inline struct filtered_stack stack_add_frame(struct filtered_stack callers, uint32_t frame,
						    uint8_t verdicts)
{
	callers.all |= verdicts;
	return verdicts & FRAME_HIDDEN ? callers
				       : (struct filtered_stack){ frame, verdicts, callers.all };
}

static inline bool stack_passes(const struct filter *filter, struct filtered_stack stack)
{
	return stack.innermost & FRAME_WANTED && !(stack.all & FRAME_IGNORED) &&
	       (stack.all & FRAME_FOCUSED || !filter->focus.count);
}

/* It applies that to blocks. All zeros is an empty one. */
struct stack_filter {
	byte_vector verdict_by_function;
	VECTOR(struct filtered_stack) stacks; /* by the frames of the block at hand */
};

void stack_filter_deinit(struct stack_filter *stack_filter);
/* Drops the rows that it does not select, and the frames that it hides. For one thread only. */
void stack_filter_block(struct stack_filter *stack_filter, const struct filter *filter,
			struct names *names, struct block *block);
