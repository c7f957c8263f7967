/*
 * Recognizes a thread that runs until it is told to stop. The flag that tells it cannot be seen,
 * but such a thread ends as soon as it can once another begins to wait for it.
 */
#pragma once

#include "query/wakers.h"

/* Whether this blocked wait was for the end of such a thread, the waker. */
bool stops_background_thread(const struct thread *waiter, const struct thread_wait *wait,
			     struct wake_up wake_up);
