/*
 * Each thread's time off the CPU, from the kernel's records of task switches. Between a switch out
 * and the next switch in, every nanosecond goes to exactly one wait. Feed it in time order.
 */
#pragma once

#include "format/block_builder.h"
#include "ledger/account/findings.h"
#include "ledger/transcribe/counters.h"
#include "ledger/transcribe/locks.h"
#include "ledger/transcribe/overlap.h"
#include "ledger/transcribe/switch_stack.h"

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
	RECORD_CLOCK, /* `amount` is the task-clock of all tasks so far */
	RECORD_AWAITED, /* what the task was found to sleep on */
	RECORD_OWNER, /* who holds a mutex of that process now */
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
	const char *lock; /* or NULL */
	int32_t holder; /* see locks.h; 0 if none is known */
	bool stack_is_estimated; /* see sampled_waits.h */
};

/* Declares the fields of an event of waits, and gives their values. */
void wait_list_fields(struct description *description, struct event *event);
struct field_values wait_values(const struct description *description, uint32_t event,
				const struct wait *wait, struct field_room *room);

/* All zeros, apart from the first two and the namer of locks, is a new one. */
struct waits {
	void (*take)(void *context, const struct wait *wait);
	void *context;
	struct locks locks;
	struct overlap overlap;
	VECTOR(struct waiter) waiters; /* the living */
	struct map by_tid;
	struct map dead[2]; /* the latest, and those before; a whole CPU still sees them leave */
	VECTOR(struct handover) handovers; /* by CPU */
	uint64_t unseen_until_ns; /* switches may be missing until then */
	uint64_t blocked_ns, estimated_ns; /* the second: of that, with an estimated stack */
	int64_t hidden_ns; /* of that: in run queues, by the scheduler's own sums */
	bool hid_queue; /* of some thread that has ended, a notable part */
};

void waits_deinit(struct waits *waits);

/* Any record of a counter for waits, but for the samples that hold stacks. */
void waits_feed(struct waits *waits, const struct counter *counter,
		const struct kernel_record *record);
/* Whether such a sample is of use. One that was read from outside may have come too late. */
bool waits_want_stack(const struct waits *waits, const struct kernel_record *record);
void waits_set_stack(struct waits *waits, const struct kernel_record *record,
		     struct switch_stack found);
/* After the end. */
void waits_remark(const struct waits *waits, struct findings *findings);
