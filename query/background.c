#include "query/background.h"

enum {
	/* A thread that is ending waits no more often than this after it has said so. */
	LAST_WAITS = 8,
	SEARCH_MAX = 64,
	/* So many like sleeps make a loop. It takes more where they may have been for input. */
	TIMER_TICKS_MIN = 2,
	OTHER_TICKS_MIN = 3,
	/* An end within this part of a thread's life after the wait began is no coincidence. */
	PROMPT_PARTS = 50,
};

/* Those of a thread's last sleeps that are over half as long as the period. */
struct ticks {
	uint64_t total_ns, first_from_ns, last_to_ns;
	size_t count, on_timers, during_wait;
	/* The time since the first that a busy machine added, and its part within the wait. */
	uint64_t delay_ns, delay_in_wait_ns;
};

/* 0 unless time alone may have ended the wait. */
static uint64_t sleep_ns(const struct thread_wait *wait)
{
	bool may_be_timed = wait->is_blocked && !wait->is_lost && !wait->waker && !wait->holder &&
			    wait->purpose != WAITS_FOR_MUTEX && wait->purpose != WAITS_FOR_THREAD;
	return may_be_timed ? wait->to_ns - wait->from_ns : 0;
}

static uint64_t longest_sleep(const struct thread *thread, uint64_t limit_ns)
{
	uint64_t longest_ns = 0;
	for (size_t i = subtract_or_zero(thread->waits.count, SEARCH_MAX); i < thread->waits.count;
	     i++)
		if (sleep_ns(&thread->waits.items[i]) <= limit_ns)
			longest_ns = MAX(longest_ns, sleep_ns(&thread->waits.items[i]));
	return longest_ns;
}

static struct ticks last_ticks(const struct thread *thread, uint64_t period_ns,
			       uint64_t wait_from_ns)
{
	struct ticks ticks = { 0 };
	for (size_t i = subtract_or_zero(thread->waits.count, SEARCH_MAX); i < thread->waits.count;
	     i++) {
		const struct thread_wait *wait = &thread->waits.items[i];
		if (!wait->is_blocked && ticks.count) {
			ticks.delay_ns += wait->to_ns - wait->from_ns;
			ticks.delay_in_wait_ns +=
				subtract_or_zero(wait->to_ns, MAX(wait->from_ns, wait_from_ns));
		}
		if (sleep_ns(wait) <= period_ns / 2)
			continue;
		if (!ticks.total_ns)
			ticks.first_from_ns = wait->from_ns;
		ticks.last_to_ns = wait->to_ns;
		ticks.total_ns += MIN(sleep_ns(wait), period_ns);
		ticks.delay_ns += subtract_or_zero(sleep_ns(wait), period_ns);
		ticks.during_wait += wait->to_ns > wait_from_ns;
		bool is_regular = sleep_ns(wait) <= period_ns;
		ticks.count += is_regular;
		ticks.on_timers += is_regular && wait->purpose == WAITS_FOR_TIME;
	}
	return ticks;
}

/* Whether the waker also ended the last sleep of the waiter between these times. */
static bool was_fed_by(const struct thread *waiter, const struct thread *waker, uint64_t from_ns,
		       uint64_t to_ns)
{
	size_t count = waits_before(waiter, to_ns);
	for (size_t i = count; i-- > subtract_or_zero(count, SEARCH_MAX);) {
		const struct thread_wait *wait = &waiter->waits.items[i];
		if (wait->is_blocked)
			return wait->to_ns >= from_ns && wait->waker == waker->origin.tid &&
			       !wait_is_for_mutex(wait);
	}
	return false;
}

/* It mostly slept, in like sleeps, and left that loop after the one that the wait began in. */
static bool only_polled(const struct thread *waiter, uint64_t from_ns, struct wake_up wake_up,
			uint64_t period_ns)
{
	struct ticks ticks = last_ticks(wake_up.waker, period_ns, from_ns);
	if (ticks.on_timers < TIMER_TICKS_MIN && ticks.count < OTHER_TICKS_MIN)
		return false;
	uint64_t end_ns = MIN(wake_up.time_ns, wake_up.waker->exit_ns);
	uint64_t span_ns = subtract_or_zero(end_ns, ticks.first_from_ns + ticks.delay_ns);
	uint64_t waited_ns = subtract_or_zero(end_ns, from_ns + ticks.delay_in_wait_ns);
	uint64_t recent_ns =
		MAX(subtract_or_zero(from_ns, 2 * period_ns), ticks.first_from_ns + period_ns / 2);
	return ticks.during_wait <= 1 && ticks.last_to_ns <= wake_up.time_ns &&
	       ticks.total_ns >= span_ns / 2 && waited_ns / 2 <= span_ns / MAX(ticks.count, 1) &&
	       !was_fed_by(waiter, wake_up.waker, recent_ns, from_ns);
}

/* If it was a coincidence after all, the two chains are as long, and either is the path. */
static bool ended_promptly(const struct thread *waiter, uint64_t from_ns,
			   const struct thread *waker)
{
	uint64_t life_ns = subtract_or_zero(waker->exit_ns, waker->first_ns);
	return waker->origin.pid == waiter->origin.pid &&
	       waker->exit_ns <= from_ns + life_ns / PROMPT_PARTS &&
	       !was_fed_by(waiter, waker, from_ns - MIN(from_ns, life_ns / 2), from_ns);
}

bool stops_background_thread(const struct thread *waiter, const struct thread_wait *wait,
			     struct wake_up wake_up)
{
	const struct thread *waker = wake_up.waker;
	size_t count = waker->waits.count;
	if (!waker->exit_ns || (count > LAST_WAITS &&
				waker->waits.items[count - LAST_WAITS].from_ns > wake_up.time_ns))
		return false;
	uint64_t from_ns = start_of_waiting(waiter, wait);
	uint64_t longest_ns = longest_sleep(waker, UINT64_MAX);
	/* A stall of the machine may have drawn out the longest. */
	return ended_promptly(waiter, from_ns, waker) ||
	       only_polled(waiter, from_ns, wake_up, longest_ns) ||
	       only_polled(waiter, from_ns, wake_up, longest_sleep(waker, longest_ns / 2));
}
