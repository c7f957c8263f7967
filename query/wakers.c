#include "query/wakers.h"

#include "base/clock.h"

enum {
	/* A thread that sleeps on a lock again after so little work did not get it. */
	RETRY_NS = 50 * NS_PER_US,
	RETRIES_MAX = 64,
	/* Other things end a wait for a signal too, so a child's exit must come just before. */
	SIGNAL_DELAY_NS = 5 * NS_PER_MS,
	/* A dead thread wakes others while it frees its memory. Later, its id is another's. */
	TEARDOWN_NS = 1000 * NS_PER_MS,
};

static uint64_t group_of(enum wait_purpose purpose, uint32_t lock_or_pid)
{
	return (uint64_t)purpose << 32 | lock_or_pid;
}

static int compare_releases(const void *left, const void *right)
{
	const struct release *a = left, *b = right;
	return COMPARE(a->group, b->group) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->thread, b->thread);
}

/* The blocked wait that this one only goes on with, or NULL. */
static const struct thread_wait *earlier_try(const struct thread *thread,
					     const struct thread_wait *wait)
{
	uint64_t ran_ns = 0;
	for (const struct thread_wait *at = wait;
	     at > thread->waits.items && wait - at < RETRIES_MAX;) {
		at--;
		ran_ns += subtract_or_zero(at[1].from_ns, at->to_ns);
		if (ran_ns > RETRY_NS)
			break;
		if (at->is_blocked)
			return at->goes_on || may_be_for_one_lock(at, wait) ? at : NULL;
	}
	return NULL;
}

uint64_t start_of_waiting(const struct thread *thread, const struct thread_wait *wait)
{
	const struct thread_wait *earlier;
	for (int i = 0; i < RETRIES_MAX && (earlier = earlier_try(thread, wait)); i++)
		wait = earlier;
	return wait->from_ns;
}

bool wake_up_was_seen(const struct thread *thread, const struct thread_wait *wait)
{
	return wait->waker || (wait < vector_last(&thread->waits) && !wait[1].is_blocked &&
			       wait[1].from_ns == wait->to_ns);
}

/* A thread that gets a mutex is the one to release it next. */
static void add_acquisitions(struct wakers *wakers, const struct thread *thread)
{
	const struct thread_wait *next = NULL;
	for (size_t i = thread->waits.count; i-- > 0;) {
		const struct thread_wait *wait = &thread->waits.items[i];
		if (!wait->is_blocked)
			continue;
		if (wait->lock && wait_is_for_mutex(wait) && !wake_up_was_seen(thread, wait) &&
		    !(next && earlier_try(thread, next)))
			vector_push(&wakers->releases,
				    (struct release){
					    group_of(WAITS_FOR_ANYTHING, wait->lock), wait->to_ns,
					    (uint32_t)(thread - wakers->schedule->threads.items) });
		next = wait;
	}
}

static void add_exit(struct wakers *wakers, const struct thread *thread)
{
	const struct thread *all = wakers->schedule->threads.items;
	const struct thread *main =
		schedule_find(wakers->schedule, thread->origin.pid, thread->exit_ns);
	struct release release = { group_of(WAITS_FOR_THREAD, (uint32_t)thread->origin.pid),
				   thread->exit_ns, (uint32_t)(thread - all) };
	vector_push(&wakers->releases, release);
	/* A process ends with its last thread, which is the first one or follows that. */
	if (!main || !main->exit_ns || main->exit_ns > thread->exit_ns || main->parent == NO_THREAD)
		return;
	release.group = group_of(WAITS_FOR_CHILD, (uint32_t)all[main->parent].origin.pid);
	vector_push(&wakers->releases, release);
}

void wakers_init(struct wakers *wakers, const struct schedule *schedule)
{
	*wakers = (struct wakers){ schedule };
	vector_for_each(thread, &schedule->threads) {
		if (schedule->lock_by_name.count)
			add_acquisitions(wakers, thread);
		if (thread->exit_ns)
			add_exit(wakers, thread);
	}
	vector_sort(&wakers->releases, compare_releases);
}

void wakers_deinit(struct wakers *wakers)
{
	vector_deinit(&wakers->releases);
}

/* The group's last one after `from_ns` and by `to_ns`. */
static struct wake_up last_release(const struct wakers *wakers, uint64_t group, uint64_t from_ns,
				   uint64_t to_ns)
{
	const struct release *all = wakers->releases.items, key = { group, to_ns, UINT32_MAX };
	size_t low = 0;
	for (size_t high = wakers->releases.count; low < high;)
		if (compare_releases(&all[(low + high) / 2], &key) < 0)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	if (!low || all[low - 1].group != group || all[low - 1].time_ns <= from_ns)
		return (struct wake_up){ 0 };
	return (struct wake_up){ &wakers->schedule->threads.items[all[low - 1].thread],
				 all[low - 1].time_ns };
}

/* The holder was on a CPU when it let go, so that was no later than the last time it ran. */
static struct wake_up find_unlock(const struct wakers *wakers, const struct thread_wait *wait)
{
	/* The lock may have changed hands since its holder was read. */
	struct thread *holder =
		last_release(wakers, group_of(WAITS_FOR_ANYTHING, wait->lock), wait->from_ns,
			     wait->to_ns - 1)
				.waker
			?: schedule_find(wakers->schedule, wait->holder, wait->to_ns);
	if (!holder)
		return (struct wake_up){ 0 };
	uint64_t time_ns = MIN(wait->to_ns, holder->exit_ns ?: UINT64_MAX);
	for (size_t i = waits_before(holder, time_ns);
	     i-- > 0 && holder->waits.items[i].to_ns >= time_ns && time_ns > wait->from_ns;)
		time_ns = holder->waits.items[i].from_ns;
	return (struct wake_up){ time_ns > wait->from_ns ? holder : NULL, time_ns };
}

static struct wake_up find_exit(const struct wakers *wakers, const struct thread *thread,
				const struct thread_wait *wait)
{
	uint64_t from_ns = start_of_waiting(thread, wait);
	struct thread *awaited = schedule_find(wakers->schedule, wait->holder, wait->to_ns);
	if (awaited && awaited->exit_ns > from_ns && awaited->exit_ns <= wait->to_ns)
		return (struct wake_up){ awaited, awaited->exit_ns };
	if (wait->holder)
		return (struct wake_up){ 0 };
	enum wait_purpose purpose = wait->purpose;
	if (purpose == WAITS_FOR_SIGNAL) {
		purpose = WAITS_FOR_CHILD;
		from_ns = MAX(from_ns, subtract_or_zero(wait->to_ns, SIGNAL_DELAY_NS));
	}
	if (purpose != WAITS_FOR_THREAD && purpose != WAITS_FOR_CHILD)
		return (struct wake_up){ 0 };
	return last_release(wakers, group_of(purpose, (uint32_t)thread->origin.pid), from_ns,
			    wait->to_ns);
}

struct wake_up find_wake_up(const struct wakers *wakers, const struct thread *thread,
			    const struct thread_wait *wait)
{
	struct wake_up found = { NULL, wait->to_ns };
	if (wait->is_lost)
		return found;
	if (wait->waker)
		found.waker = schedule_find(wakers->schedule, wait->waker, wait->to_ns);
	else if (!wait_is_for_mutex(wait))
		found = find_exit(wakers, thread, wait);
	else if (wait->lock && !wake_up_was_seen(thread, wait))
		found = find_unlock(wakers, wait);
	const struct thread *waker = found.waker;
	if (waker && (waker == thread || waker->first_ns > found.time_ns ||
		      (waker->exit_ns && waker->exit_ns < wait->from_ns &&
		       waker->exit_ns + TEARDOWN_NS < wait->to_ns)))
		found.waker = NULL;
	return found;
}
