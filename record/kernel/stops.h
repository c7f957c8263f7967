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

struct stopped_state {
	uint64_t pc, sp; /* 0 if the thread is gone */
	uint64_t hash; /* of all its general registers */
};

/* These two take a thread that is stopped under ptrace. */
bool was_sent_by_sample(enum stop_by stop_by, int32_t tid, int number);
struct stopped_state read_stopped_state(int32_t tid);
/* These are also true if it is gone. */
bool may_block_stop(enum stop_by stop_by, int32_t tid);
bool ignores_traps(int32_t tid);
