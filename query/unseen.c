#include "query/unseen.h"

enum {
	TASK_IS_UNSEEN = 1 << 0,
	TASK_HAS_HEAP = 1 << 1,
};

static unsigned traits_of_leaf(struct answer *answer, size_t leaf)
{
	const struct profile *profile = answer->profile;
	unsigned traits = answer->leaves.items[leaf].is_unseen ? TASK_IS_UNSEEN : 0;
	for (size_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].is_weighed && leaf_amounts(answer, leaf)[i].count)
			traits |= TASK_HAS_HEAP;
	return traits;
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
	/* Where tasks are not told apart, a function with 0 may be of a program that was seen. */
	unsigned ignored = sort_is_by_task(&profile->sort) ? TASK_HAS_HEAP : 0;
	vector_for_each(leaf, &answer->leaves)
		leaf->is_unseen = (by_task[leaf->task] & ~ignored) == TASK_IS_UNSEEN;
	vector_for_each(event, &profile->events)
		if (event->is_weighed && of_all == TASK_IS_UNSEEN && !event->unavailable)
			event->unavailable = "the heap of these tasks cannot be seen";
}
