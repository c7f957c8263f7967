/* Makes each sample send a signal to its thread, so that a tracer can look at it right there. */
#pragma once

#include "record/kernel/open.h"

enum stop_by {
	STOP_NEVER,
	/*
	 * SIGURG, which is harmless if the tracer dies. It is sent at once, and would cut a long
	 * write short, so it is only for events that leave the kernel out.
	 */
	STOP_BY_ASYNC,
	/*
	 * SIGTRAP, which is sent as the thread leaves the kernel. The thread must ignore it, or it
	 * would die with its tracer. Such events end at an exec.
	 */
	STOP_BY_TRAP,
};

/* For STOP_BY_TRAP. Every event of the group ends at an exec, and some also send the signal. */
void ask_for_traps(struct perf_event_attr *attr, bool sends);
/* For STOP_BY_ASYNC. False with errno set. */
bool signal_at_samples(int fd, int32_t tid, bool sends);

/* These two take a thread that is stopped under ptrace. */
bool was_sent_by_sample(enum stop_by stop_by, int32_t tid, int number);
bool read_stopped_position(int32_t tid, uint64_t *pc, uint64_t *sp);
/* Also true if it is gone. */
bool may_block_stop(enum stop_by stop_by, int32_t tid);
