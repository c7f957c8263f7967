#include "ledger/account/short_tasks.h"

void stream_sums_deinit(struct stream_sums *sums)
{
	vector_deinit(&sums->list);
	map_deinit(&sums->by_stream);
}

static void add_sum(struct stream_sums *sums, const struct stream_sum *more)
{
	uint32_t index = *map_insert(&sums->by_stream, more->stream, 0, (uint32_t)sums->list.count);
	if (index == sums->list.count)
		vector_push(&sums->list, (struct stream_sum){ more->stream });
	struct stream_sum *sum = &sums->list.items[index];
	sum->samples += more->samples;
	sum->sampled += more->sampled;
	sum->has_tail |= more->has_tail;
}

void stream_sums_add_block(struct stream_sums *sums, const struct block *block)
{
	AUTO_FREE struct stream_sum *by_origin =
		xcalloc(block->origins.count + 1, sizeof(*by_origin));
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct stream_sum *sum = &by_origin[row->origin];
		sum->has_tail |= row->kind == READOUT_TAIL;
		if (row->kind != READOUT_SAMPLE)
			continue;
		sum->samples++;
		sum->sampled += *block_counts(block, i);
	}
	for (size_t origin = 0; origin < block->origins.count; origin++) {
		struct stream_sum *sum = &by_origin[origin];
		sum->stream = block->origins.items[origin].stream;
		if (sum->stream && (sum->samples || sum->has_tail))
			add_sum(sums, sum);
	}
}

void stream_sums_merge(struct stream_sums *sums, const struct stream_sums *other)
{
	vector_for_each(sum, &other->list)
		add_sum(sums, sum);
}

uint64_t stream_sums_first_samples(const struct stream_sums *sums, bool is_excerpt)
{
	uint64_t count = 0;
	vector_for_each(sum, &sums->list)
		if (sum->samples && (sum->has_tail || !is_excerpt))
			count += sum->sampled / sum->samples;
	return count;
}
