#include "ledger/transcribe/thread_counts.h"

#include "base/arithmetic.h"
#include "base/clock.h"

enum {
	/* A copy runs on for a moment after it is read at a switch. A turn at the PMU is 1 ms. */
	SWITCH_SLACK_NS = NS_PER_MS / 2,
};

void thread_counts_deinit(struct thread_counts *counts)
{
	vector_deinit(&counts->totals);
	vector_deinit(&counts->copies);
	vector_deinit(&counts->values);
}

static void move_to(struct thread_counts *counts, uint32_t width, uint32_t instance)
{
	if (counts->current < counts->copies.count &&
	    counts->copies.items[counts->current].instance == instance)
		return;
	/* The copy that was left has counted more than was read. */
	counts->breaks += !counts->is_switched_out;
	for (counts->current = 0; counts->current < counts->copies.count; counts->current++)
		if (counts->copies.items[counts->current].instance == instance)
			return;
	vector_push(&counts->copies, (struct copy_of_group){ instance });
	vector_resize(&counts->values, counts->copies.count * width);
	vector_resize(&counts->totals, width);
}

bool thread_counts_advance(struct thread_counts *counts, uint32_t width,
			   const struct thread_reading *read)
{
	move_to(counts, width, read->reading->instance);
	struct copy_of_group *copy = &counts->copies.items[counts->current];
	uint64_t *last = counts->values.items + counts->current * width;
	for (uint32_t i = 0; i < width; i++) {
		counts->totals.items[i] += subtract_or_zero(read->reading->values[i], last[i]);
		last[i] = read->reading->values[i];
	}
	/* A copy is enabled wherever its thread runs. For the rest of that time, none counted. */
	bool others_were_read = counts->running_ns != copy->all_running_ns;
	/* With none, any slack could hide a short visit to a CPU whose records were all lost. */
	uint64_t slack_ns = counts->is_switched_out && others_were_read ? SWITCH_SLACK_NS : 0;
	counts->running_ns += subtract_or_zero(read->raw->running_ns, copy->running_ns);
	counts->breaks += subtract_or_zero(read->raw->enabled_ns, copy->enabled_ns) >
			  counts->running_ns - copy->all_running_ns + slack_ns;
	counts->is_switched_out = read->occasion == READ_AT_SWITCH;
	uint64_t hits = subtract_or_zero(read->hits, copy->hits);
	counts->hits += hits;
	*copy = (struct copy_of_group){ copy->instance, read->hits, read->raw->enabled_ns,
					read->raw->running_ns, counts->running_ns };
	return hits <= (read->occasion == READ_AT_MARKER);
}

void thread_counts_drop_current(struct thread_counts *counts, uint32_t width)
{
	size_t last = --counts->copies.count;
	counts->copies.items[counts->current] = counts->copies.items[last];
	memmove(counts->values.items + counts->current * width, counts->values.items + last * width,
		width * sizeof(uint64_t));
	counts->values.count = last * width;
}
