#include "query/unseen.h"

enum {
	TASK_IS_UNSEEN = 1 << 0,
	TASK_HAS_HEAP = 1 << 1,
};

void unseen_find_processes(const struct sums *sums, struct map *processes)
{
	const struct description *description = replay_description(sums->replay);
	for (size_t i = 0; group_by_has(&sums->group_by, FIELD_PROCESS) && i < SCAN_THREADS_MAX;
	     i++)
		vector_for_each(bucket, &sums->tallies[i].buckets) {
			if (bucket->cause != GAP_UNCOUNTED ||
			    !event_is_weighed(description, bucket->event))
				continue;
			uint32_t process =
				tally_task(&sums->tallies[i], bucket->task)->origin.process;
			if (process)
				map_set(processes, process, 0, true);
		}
}

static bool has_heap(const struct profile *profile, const struct amount *amounts)
{
	for (size_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].is_weighed && amounts[i].count)
			return true;
	return false;
}

static unsigned traits_of_leaf(struct answer *answer, size_t leaf)
{
	return (answer->leaves.items[leaf].is_unseen ? TASK_IS_UNSEEN : 0) |
	       (has_heap(answer->profile, leaf_amounts(answer, leaf)) ? TASK_HAS_HEAP : 0);
}

void unseen_settle_row(const struct profile *profile, struct profile_row *row)
{
	if (row->is_unseen && !sort_is_by_task(&profile->sort))
		row->is_unseen = !has_heap(profile, row_with_callees(row).amounts);
}

void unseen_mark(struct answer *answer)
{
	struct profile *profile = answer->profile;
	bool occurs = false;
	vector_for_each(leaf, &answer->leaves)
		occurs |= leaf->is_unseen;
	if (!occurs)
		return;
	AUTO_FREE uint8_t *by_task = xcalloc(answer->tasks.strings.count, sizeof(*by_task));
	unsigned of_all = 0;
	for (size_t i = 0; i < answer->leaves.count; i++)
		of_all |= by_task[answer->leaves.items[i].task] |= traits_of_leaf(answer, i);
	/* Where tasks are not told apart, only code that ran in no other program has the mark. */
	unsigned ignored = sort_is_by_task(&profile->sort) ? TASK_HAS_HEAP : 0;
	vector_for_each(leaf, &answer->leaves)
		leaf->is_unseen = (by_task[leaf->task] & ~ignored) == TASK_IS_UNSEEN ||
				  (!ignored && !leaf->has_seen_program);
	vector_for_each(event, &profile->events)
		if (event->is_weighed && of_all == TASK_IS_UNSEEN && !event->unavailable)
			event->unavailable = "the heap of these tasks cannot be seen";
}
