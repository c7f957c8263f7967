/*
 * Lets a signal end this process while a write waits for a reader that has stopped reading. No
 * call can be made to return from that write, so this is where a lower layer prints and exits.
 */
#pragma once

#include <pthread.h>

#include "record/session/signals.h"

/* All zeros is none. */
struct stall_guard {
	struct signals signals;
	int output_fd, cancel_fd;
	pthread_t thread;
	bool started;
};

/* From now on it alone reads the signals. It does nothing where a write cannot stall. */
void stall_guard_init(struct stall_guard *guard, const struct signals *signals, int output_fd);
void stall_guard_deinit(struct stall_guard *guard);
