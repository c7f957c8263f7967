#include "query/hand_overs.h"

#include "base/arithmetic.h"
#include "query/wakers.h"

enum {
	/* Each wait looks at no more of the others, so that a thousand waiters stay quick. */
	LOOKS_MAX = 64,
};

static uint64_t group_of(const struct thread *thread, uint32_t lock)
{
	return (uint64_t)(uint32_t)thread->origin.pid << 32 | lock;
}

static int compare_hand_overs(const void *left, const void *right)
{
	const struct hand_over *a = left, *b = right;
	return COMPARE(a->group, b->group) ?: COMPARE(a->wait->to_ns, b->wait->to_ns);
}

void find_hand_overs(const struct schedule *schedule, hand_over_vector *all)
{
	vector_for_each(thread, &schedule->threads)
		vector_for_each(wait, &thread->waits)
			if (wait->waker && wait_is_for_mutex(wait))
				vector_push(all, (struct hand_over){ group_of(thread, wait->lock),
								     wait });
	vector_sort(all, compare_hand_overs);
}

/* The place of the group's first one after that time. */
static size_t first_after(const hand_over_vector *all, uint64_t group, uint64_t time_ns)
{
	const struct hand_over key = { group, &(struct thread_wait){ .to_ns = time_ns } };
	size_t low = 0;
	for (size_t high = all->count; low < high;) {
		size_t middle = (low + high) / 2;
		if (compare_hand_overs(&all->items[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t last_by_name_ns(const hand_over_vector *all, uint64_t group,
				const struct thread_wait *wait)
{
	size_t end = first_after(all, group, wait->to_ns);
	for (size_t at = end; at-- > 0 && all->items[at].group == group;) {
		const struct thread_wait *other = all->items[at].wait;
		if (other->waker != wait->waker || end - at > LOOKS_MAX)
			return other->to_ns;
	}
	return 0;
}

uint64_t last_hand_over_ns(const hand_over_vector *all, const struct thread *thread,
			   const struct thread_wait *wait)
{
	uint64_t last_ns = last_by_name_ns(all, group_of(thread, wait->lock), wait);
	/* A wait with no name can be for this lock only if it was ahead in the kernel's queue. */
	uint64_t unnamed = group_of(thread, 0);
	size_t first = first_after(all, unnamed, wait->from_ns);
	for (size_t at = first; at < MIN(all->count, first + LOOKS_MAX); at++) {
		const struct thread_wait *other = all->items[at].wait;
		if (all->items[at].group == unnamed && other->from_ns < wait->from_ns &&
		    other->to_ns <= wait->to_ns && other->waker != wait->waker)
			last_ns = MAX(last_ns, other->to_ns);
	}
	return last_ns;
}
