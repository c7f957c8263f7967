/*
 * Each thread's time off the CPU, from the kernel's records of task switches. Between a switch out
 * and the next switch in, every nanosecond goes to exactly one wait. Feed it in time order.
 */
#pragma once

#include "format/block_builder.h"
#include "ledger/account/findings.h"
#include "ledger/transcribe/counters.h"

enum {
	/* Where the kernel gives no stack, that of a longer wait is read from outside. */
	SHORT_WAIT_NS = 2000000,
};

enum {
	/* The task was off the CPU when counting began. `amount` is a set of ASSUMED_ flags. */
	RECORD_ASSUMED_WAIT = RECORD_OF_WAITS,
	RECORD_STARVED, /* the task that was assumed runnable has not run since */
	RECORD_SWITCHES_UNSEEN, /* a ring had no room, from then until the time in `amount` */
	RECORD_QUEUED, /* `amount` is all the time that the task has spent in run queues so far */
	RECORD_WAITS_SO_FAR, /* every open wait is handed out as far as it has come, and goes on */
	RECORD_WAITS_END, /* the same, and it ends */
};

enum {
	ASSUMED_RUNNABLE = 1 << 0,
	ASSUMED_UNMEASURED = 1 << 1, /* perhaps: so it counts only if its end is seen */
};

enum wait_kind {
	WAIT_BLOCKED,
	WAIT_RUNNABLE,
	WAIT_KINDS,
};

struct wait {
	enum wait_kind kind;
	uint64_t end_ns, length_ns;
	struct origin origin; /* with no comm */
	enum gap_cause cause; /* why it has no stack */
	struct stack stack;
	uint8_t clipped; /* enum wait_clip */
	int32_t waker; /* the thread that ended it; 0 if none is known */
};

/* All zeros, apart from the first two, is a new one. */
struct waits {
	void (*take)(void *context, const struct wait *wait);
	void *context;
	VECTOR(struct waiter) waiters;
	struct map by_tid;
	uint64_t unseen_until_ns; /* switches may be missing until then */
	uint64_t blocked_ns;
	int64_t hidden_ns; /* of that: in run queues, by the scheduler's own sums */
};

void waits_deinit(struct waits *waits);

/* Any record of a counter for waits, but for the samples that hold stacks. */
void waits_feed(struct waits *waits, const struct counter *counter,
		const struct kernel_record *record);
/* Whether such a sample is of use. One that was read from outside may have come too late. */
bool waits_want_stack(const struct waits *waits, const struct kernel_record *record);
void waits_set_stack(struct waits *waits, const struct kernel_record *record, struct stack stack);
/* After the end. */
void waits_remark(const struct waits *waits, struct findings *findings);
