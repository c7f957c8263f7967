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

/* The longest of a thread's last sleeps, and those that are nearly as long. */
struct ticks {
	uint64_t period_ns, total_ns, first_from_ns, last_to_ns;
	size_t count, on_timers, during_wait;
};

/* 0 unless time alone may have ended the wait. */
static uint64_t sleep_ns(const struct thread_wait *wait)
{
	bool may_be_timed = wait->is_blocked && !wait->is_lost && !wait->waker && !wait->holder &&
			    wait->purpose != WAITS_FOR_MUTEX && wait->purpose != WAITS_FOR_THREAD;
	return may_be_timed ? wait->to_ns - wait->from_ns : 0;
}

static struct ticks last_ticks(const struct thread *thread, uint64_t wait_from_ns)
{
	struct ticks ticks = { 0 };
	size_t first = subtract_or_zero(thread->waits.count, SEARCH_MAX);
	for (size_t i = first; i < thread->waits.count; i++)
		ticks.period_ns = MAX(ticks.period_ns, sleep_ns(&thread->waits.items[i]));
	for (size_t i = first; i < thread->waits.count; i++) {
		const struct thread_wait *wait = &thread->waits.items[i];
		if (sleep_ns(wait) <= ticks.period_ns / 2)
			continue;
		if (!ticks.count++)
			ticks.first_from_ns = wait->from_ns;
		ticks.last_to_ns = wait->to_ns;
		ticks.total_ns += sleep_ns(wait);
		ticks.on_timers += wait->purpose == WAITS_FOR_TIME;
		ticks.during_wait += wait->to_ns > wait_from_ns;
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
static bool only_polled(const struct thread *waiter, uint64_t from_ns, struct wake_up wake_up)
{
	struct ticks ticks = last_ticks(wake_up.waker, from_ns);
	if (ticks.on_timers < TIMER_TICKS_MIN && ticks.count < OTHER_TICKS_MIN)
		return false;
	uint64_t span_ns = subtract_or_zero(wake_up.time_ns, ticks.first_from_ns);
	uint64_t recent_ns = MAX(subtract_or_zero(from_ns, 2 * ticks.period_ns),
				 ticks.first_from_ns + ticks.period_ns / 2);
	return ticks.during_wait <= 1 && ticks.last_to_ns <= wake_up.time_ns &&
	       ticks.total_ns >= span_ns / 2 &&
	       subtract_or_zero(wake_up.time_ns, from_ns) / 2 <= span_ns / MAX(ticks.count, 1) &&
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
	return ended_promptly(waiter, from_ns, waker) || only_polled(waiter, from_ns, wake_up);
}
