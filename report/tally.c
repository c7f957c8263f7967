#include "report/tally.h"

static const uint32_t NO_TASK = UINT32_MAX;

void tally_deinit(struct tally *tally)
{
	vector_deinit(&tally->buckets);
	vector_deinit(&tally->sums);
	map_deinit(&tally->bucket_by_key);
	string_table_deinit(&tally->tasks);
	vector_deinit(&tally->task_by_origin);
	vector_deinit(&tally->shortcut_by_location);
}

static uint32_t task_of(struct tally *tally, const struct origin *origin)
{
	/* Its bytes are the key, padding included. */
	struct origin task;
	memset(&task, 0, sizeof(task));
	task.stream = origin->tid != UNKNOWN_ID;
	task.pid = sort_has(tally->sort, SORT_PID) ? origin->pid : UNKNOWN_ID;
	task.tid = sort_has(tally->sort, SORT_TID) ? origin->tid : UNKNOWN_ID;
	task.cpu = sort_has(tally->sort, SORT_CPU) ? origin->cpu : UNKNOWN_ID;
	if (sort_has(tally->sort, SORT_COMM))
		memcpy(task.comm, origin->comm, sizeof(task.comm));
	return string_table_add_bytes(&tally->tasks, &task, sizeof(task));
}

/* Where the bucket's sums begin. */
static size_t find_bucket(struct tally *tally, struct bucket wanted)
{
	uint32_t index = *map_insert(
		&tally->bucket_by_key, (uint64_t)wanted.task << 32 | wanted.function,
		(uint64_t)wanted.event << 32 | wanted.kind, (uint32_t)tally->buckets.count);
	if (index == tally->buckets.count) {
		wanted.first_sum = tally->sums.count;
		vector_push(&tally->buckets, wanted);
		vector_resize(&tally->sums, wanted.first_sum + 1 + wanted.width);
	}
	return tally->buckets.items[index].first_sum;
}

static void enter_block(struct tally *tally, const struct block *block)
{
	vector_resize(&tally->task_by_origin, block->origins.count);
	for (size_t i = 0; i < block->origins.count; i++)
		tally->task_by_origin.items[i] = task_of(tally, &block->origins.items[i]);
	vector_resize(&tally->shortcut_by_location, block->locations.count);
	vector_for_each(shortcut, &tally->shortcut_by_location)
		shortcut->task = NO_TASK;
}

void tally_add_block(struct tally *tally, const struct block *block)
{
	enter_block(tally, block);
	bool by_code = sort_is_by_code(tally->sort);
	struct bucket wanted = { .event = block->event, .width = block->width };
	const uint64_t *counts = block->counts.items;
	vector_for_each(row, &block->rows) {
		uint32_t task = tally->task_by_origin.items[row->origin];
		uint32_t location = by_code ? row->location : 0;
		struct shortcut unused = { NO_TASK };
		struct shortcut *shortcut = row->kind == READOUT_SAMPLE
						    ? &tally->shortcut_by_location.items[location]
						    : &unused;
		if (shortcut->task != task) {
			wanted.task = task;
			wanted.kind = row->kind;
			wanted.function = block->locations.items[location].function;
			*shortcut = (struct shortcut){ task, find_bucket(tally, wanted) };
		}
		uint64_t *sums = tally->sums.items + shortcut->first_sum;
		*sums++ += 1;
		for (uint32_t i = 0; i < wanted.width; i++)
			sums[i] += *counts++;
	}
}
