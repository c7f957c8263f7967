#include "query/replay/stack_filter.h"

enum {
	JUDGED = 1 << 7,
};

void stack_filter_deinit(struct stack_filter *stack_filter)
{
	vector_deinit(&stack_filter->verdict_by_function);
	vector_deinit(&stack_filter->verdicts);
	vector_deinit(&stack_filter->shown);
}

static uint8_t judge(struct stack_filter *stack_filter, const struct filter *filter,
		     struct names *names, const struct location *location)
{
	uint32_t function = location->function;
	uint8_t *verdict = &stack_filter->verdict_by_function.items[function];
	bool is_code = function && function != names->hidden;
	if (!*verdict)
		*verdict =
			JUDGED | (uint8_t)filter_judge_frame(
					 filter, is_code ? names_symbol(names, function) : NULL,
					 is_code ? &names->objects.items[location->object] : NULL);
	return *verdict;
}

void stack_filter_block(struct stack_filter *stack_filter, const struct filter *filter,
			struct names *names, struct block *block)
{
	if (!filter_is_by_code(filter) && !filter_needs_stacks(filter))
		return;
	vector_push(&block->locations, (struct location){ .function = names->hidden });
	vector_resize(&stack_filter->verdict_by_function, names->functions.count);
	vector_resize(&stack_filter->verdicts, block->frames.count);
	vector_resize(&stack_filter->shown, block->frames.count);
	const struct location *locations = block->locations.items;
	struct frame *frames = block->frames.items;
	for (uint32_t i = 1; i < block->frames.count; i++) {
		uint8_t own = judge(stack_filter, filter, names, &locations[frames[i].location]);
		stack_filter->verdicts.items[i] =
			own | stack_filter->verdicts.items[frames[i].caller];
		frames[i].caller = stack_filter->shown.items[frames[i].caller];
		stack_filter->shown.items[i] = own & FRAME_HIDDEN ? frames[i].caller : i;
	}
	size_t kept = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct row row = block->rows.items[i];
		uint8_t own = judge(stack_filter, filter, names, &locations[row.location]);
		uint8_t all = own | stack_filter->verdicts.items[row.caller];
		row.caller = stack_filter->shown.items[row.caller];
		if (own & FRAME_HIDDEN) {
			row.location = row.caller ? frames[row.caller].location
						  : (uint32_t)block->locations.count - 1;
			row.caller = frames[row.caller].caller;
		}
		if (filter_accepts_stack(
			    filter, all,
			    judge(stack_filter, filter, names, &locations[row.location])))
			block_keep_row(block, i, kept++, row);
	}
	block_keep_rows(block, kept);
}
