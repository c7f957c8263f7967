#include "query/replay/stack_filter.h"

enum {
	JUDGED = 1 << 7,
	OWN_FRAME = UINT32_MAX, /* that of a row's location */
};

void stack_filter_deinit(struct stack_filter *stack_filter)
{
	vector_deinit(&stack_filter->verdict_by_function);
	vector_deinit(&stack_filter->stacks);
}

static uint8_t judge(struct stack_filter *stack_filter, const struct filter *filter,
		     struct names *names, const struct location *location)
{
	uint32_t function = location->function;
	uint8_t *verdict = &stack_filter->verdict_by_function.items[function];
	if (!*verdict)
		*verdict =
			JUDGED | (uint8_t)filter_judge_frame(
					 filter, function ? names_symbol(names, function) : NULL,
					 function ? &names->objects.items[location->object] : NULL);
	return *verdict;
}

void stack_filter_block(struct stack_filter *stack_filter, const struct filter *filter,
			struct names *names, struct block *block)
{
	if (!filter_is_by_code(filter) && !filter_needs_stacks(filter))
		return;
	vector_push(&block->locations, (struct location){ .function = names->hidden });
	vector_resize(&stack_filter->verdict_by_function, names->functions.count);
	vector_resize(&stack_filter->stacks, block->frames.count);
	const struct location *locations = block->locations.items;
	struct frame *frames = block->frames.items;
	struct filtered_stack *stacks = stack_filter->stacks.items;
	stacks[0] = stack_begin(filter, 0);
	for (uint32_t i = 1; i < block->frames.count; i++) {
		struct filtered_stack callers = stacks[frames[i].caller];
		stacks[i] = stack_add_frame(
			callers, i,
			judge(stack_filter, filter, names, &locations[frames[i].location]));
		frames[i].caller = callers.shown;
	}
	size_t kept = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct row row = block->rows.items[i];
		struct filtered_stack stack = stack_add_frame(
			stacks[row.caller], OWN_FRAME,
			judge(stack_filter, filter, names, &locations[row.location]));
		if (!stack_passes(filter, stack))
			continue;
		row.caller = stacks[row.caller].shown;
		if (stack.shown != OWN_FRAME) {
			row.location = row.caller ? frames[row.caller].location
						  : (uint32_t)block->locations.count - 1;
			row.caller = frames[row.caller].caller;
		}
		block_keep_row(block, i, kept++, row);
	}
	block_keep_rows(block, kept);
}
