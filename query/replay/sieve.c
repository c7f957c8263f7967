#include "query/replay/sieve.h"

enum {
	JUDGED = 1 << 7,
};

void sieve_deinit(struct sieve *sieve)
{
	vector_deinit(&sieve->verdict_by_function);
	vector_deinit(&sieve->verdicts);
	vector_deinit(&sieve->shown);
}

static uint8_t judge(struct sieve *sieve, const struct filter *filter, struct names *names,
		     const struct location *location)
{
	uint32_t function = location->function;
	uint8_t *verdict = &sieve->verdict_by_function.items[function];
	bool is_code = function && function != names->hidden;
	if (!*verdict)
		*verdict =
			JUDGED | (uint8_t)filter_judge_frame(
					 filter, is_code ? names_symbol(names, function) : NULL,
					 is_code ? &names->objects.items[location->object] : NULL);
	return *verdict;
}

void sieve_block(struct sieve *sieve, const struct filter *filter, struct names *names,
		 struct block *block)
{
	if (!filter_is_by_code(filter) && !filter_needs_stacks(filter))
		return;
	vector_push(&block->locations, (struct location){ .function = names->hidden });
	vector_resize(&sieve->verdict_by_function, names->functions.count);
	vector_resize(&sieve->verdicts, block->frames.count);
	vector_resize(&sieve->shown, block->frames.count);
	const struct location *locations = block->locations.items;
	struct frame *frames = block->frames.items;
	for (uint32_t i = 1; i < block->frames.count; i++) {
		uint8_t own = judge(sieve, filter, names, &locations[frames[i].location]);
		sieve->verdicts.items[i] = own | sieve->verdicts.items[frames[i].caller];
		frames[i].caller = sieve->shown.items[frames[i].caller];
		sieve->shown.items[i] = own & FRAME_HIDDEN ? frames[i].caller : i;
	}
	size_t kept = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct row row = block->rows.items[i];
		uint8_t own = judge(sieve, filter, names, &locations[row.location]);
		uint8_t all = own | sieve->verdicts.items[row.caller];
		row.caller = sieve->shown.items[row.caller];
		if (own & FRAME_HIDDEN) {
			row.location = row.caller ? frames[row.caller].location
						  : (uint32_t)block->locations.count - 1;
			row.caller = frames[row.caller].caller;
		}
		if (filter_accepts_stack(filter, all,
					 judge(sieve, filter, names, &locations[row.location])))
			block_keep_row(block, i, kept++, row);
	}
	block_keep_rows(block, kept);
}
