#include "ledger/account/switch_tails.h"

#include "base/arithmetic.h"
#include "base/map.h"
#include "base/string_table.h"

enum {
	/* Chance seldom leaves a task's tails at more than this many times its samples' shortfall.
	 */
	STRETCH_MAX = 3,
};

/*
 * A sample whose readout is short of its period. Tails are shared out by that shortfall. To give
 * each to the next sample would favour the code at the start of a turn, and more so in a paced
 * loop.
 */
struct short_sample {
	uint32_t row, next; /* `next` is the task's next one, or 0 */
	uint64_t shortfall_so_far; /* of the task, with this one */
};

struct task_tails {
	uint64_t tails, shortfall, tails_passed;
	uint32_t current, last; /* in `samples`, or 0 */
};

struct origin_numbers {
	uint32_t task, stream;
};

struct placement {
	VECTOR(struct origin_numbers) origins;
	VECTOR(struct task_tails) tasks;
	VECTOR(struct short_sample) samples; /* entry 0 stands for none */
	u64_vector tails_by_stream; /* since its last sample */
};

static void placement_deinit(struct placement *placement)
{
	vector_deinit(&placement->origins);
	vector_deinit(&placement->tasks);
	vector_deinit(&placement->samples);
	vector_deinit(&placement->tails_by_stream);
}

static void number_origins(struct placement *placement, const struct block *block)
{
	CLEANUP(string_table_deinit) struct string_table tasks = { 0 };
	CLEANUP(map_deinit) struct map streams = { 0 };
	vector_for_each(origin, &block->origins) {
		struct {
			int32_t pid, tid;
			uint32_t process, region;
			char comm[COMM_BYTES];
		} task = { origin->pid, origin->tid, origin->process, origin->region };
		memcpy(task.comm, origin->comm, COMM_BYTES);
		struct origin_numbers numbers = {
			string_table_add_bytes(&tasks, &task, sizeof(task)),
			*map_insert(&streams, origin->stream, 0, (uint32_t)streams.count),
		};
		vector_push(&placement->origins, numbers);
	}
	vector_resize(&placement->tasks, tasks.strings.count);
	vector_resize(&placement->tails_by_stream, streams.count);
	vector_resize(&placement->samples, 1);
}

static bool is_switch_tail(const struct block *block, const struct row *row)
{
	return row->kind == READOUT_TAIL && block->origins.items[row->origin].stream;
}

static void add_short_sample(struct placement *placement, struct task_tails *task, uint32_t row,
			     uint64_t shortfall)
{
	uint32_t number = (uint32_t)placement->samples.count;
	task->shortfall += shortfall;
	vector_push(&placement->samples, (struct short_sample){ row, 0, task->shortfall });
	*(task->last ? &placement->samples.items[task->last].next : &task->current) = number;
	task->last = number;
}

/* `period` is 0 if it varies. */
static void find_short_samples(struct placement *placement, const struct block *block,
			       uint64_t period)
{
	for (uint32_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		struct origin_numbers numbers = placement->origins.items[row->origin];
		struct task_tails *task = &placement->tasks.items[numbers.task];
		uint64_t *before = &placement->tails_by_stream.items[numbers.stream];
		uint64_t count = *block_counts(block, i);
		if (is_switch_tail(block, row)) {
			task->tails += count;
			*before += count;
			continue;
		}
		/* Any more than that went by with overflows that took no sample. */
		uint64_t shortfall =
			period ? MIN(*before, subtract_or_zero(period, count)) : *before;
		if (row->kind == READOUT_SAMPLE && shortfall)
			add_short_sample(placement, task, i, shortfall);
		*before = 0;
	}
}

/* The task's tails are laid over its shortfalls in order, and each goes where its middle falls. */
static void place_tail(struct placement *placement, struct block *block, size_t index,
		       uint64_t stretch_max)
{
	struct row *row = &block->rows.items[index];
	struct task_tails *task =
		&placement->tasks.items[placement->origins.items[row->origin].task];
	uint64_t count = *block_counts(block, index), middle = task->tails_passed + count / 2;
	task->tails_passed += count;
	uint64_t placed = MIN(task->tails, task->shortfall * stretch_max);
	if (!task->current || middle >= placed)
		return;
	uint64_t position = proportion(task->shortfall, middle, placed);
	const struct short_sample *found = &placement->samples.items[task->current];
	while (found->next && found->shortfall_so_far <= position)
		found = &placement->samples.items[task->current = found->next];
	const struct row *sample = &block->rows.items[found->row];
	row->location = sample->location;
	row->caller = sample->caller;
	row->truncated = sample->truncated;
	row->number = sample->number;
}

void place_switch_tails(const struct description *description, struct block *block)
{
	if (!description->on_whole_cpus || !block->rows.count)
		return;
	const struct event *event = &description->events.items[block->event];
	/* A clock that samples in one mode also counts in the other, which is in no function seen.
	 */
	bool misses_a_mode =
		event->flags & EVENT_CLOCK && event->flags & (EVENT_USER_ONLY | EVENT_KERNEL_ONLY);
	CLEANUP(placement_deinit) struct placement placement = { 0 };
	number_origins(&placement, block);
	find_short_samples(&placement, block, event_fixed_period(event));
	for (size_t i = 0; i < block->rows.count; i++)
		if (is_switch_tail(block, &block->rows.items[i]))
			place_tail(&placement, block, i, misses_a_mode ? 1 : STRETCH_MAX);
}
