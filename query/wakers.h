/* Which thread ended a wait: the kernel's word, or else a lock's holder or an awaited exit. */
#pragma once

#include "query/schedule.h"

/* Something that ends the waits of one group: those for a lock, or those of a process. */
struct release {
	uint64_t group, time_ns;
	uint32_t thread;
};

struct wakers {
	const struct schedule *schedule;
	VECTOR(struct release) releases; /* by group and then by time */
};

void wakers_init(struct wakers *wakers, const struct schedule *schedule);
void wakers_deinit(struct wakers *wakers);

struct wake_up {
	struct thread *waker; /* NULL if it is unknown, or was not measured */
	uint64_t time_ns; /* the rest of the wait passed on the way to a CPU */
};

/* Of a blocked wait of the thread. */
struct wake_up find_wake_up(const struct wakers *wakers, const struct thread *thread,
			    const struct thread_wait *wait);
/* Only root is told of wake-ups. Those by a timer or a device have no waker. */
bool wake_up_was_seen(const struct thread *thread, const struct thread_wait *wait);
/* When the thread began to wait, before any snapshot's cut or any vain try for the same lock. */
uint64_t start_of_waiting(const struct thread *thread, const struct thread_wait *wait);

static inline bool wait_is_for_mutex(const struct thread_wait *wait)
{
	return wait->purpose == WAITS_FOR_MUTEX || (wait->lock && wait->holder);
}

/* A short wait may have ended before its lock was read. */
static inline bool may_be_for_one_lock(const struct thread_wait *a, const struct thread_wait *b)
{
	return a->lock && b->lock ? a->lock == b->lock
				  : wait_is_for_mutex(a) && wait_is_for_mutex(b);
}
