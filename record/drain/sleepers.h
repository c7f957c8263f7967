/*
 * Reads, from outside, the stacks of threads that sleep, and what they wait for. A sleeper cannot
 * change its stack, and whether it slept on through the reading is for the sink to tell, by the
 * records before it. The cost is bound by time, however many waits there are: those that are read
 * are picked at random, so that the chance of each depends on its length alone.
 */
#pragma once

#include "record/drain/awaited.h"
#include "record/drain/pump.h"
#include "symbols/unwind/machine.h"

/* All zeros, apart from the first seven, is a new one. */
struct sleepers {
	const struct machine *machine; /* NULL if no stacks are wanted */
	uint32_t stack_bytes;
	int64_t clock_offset_ns;
	uint64_t sampled_since_ns; /* from when the kernel gives the stacks itself, or 0 */
	bool watches_states; /* for `uninterruptible_ns` */
	/* Sends an interpreter's frames, just before the stack that they belong to. */
	void (*read_frames)(void *context, int32_t tid, uint64_t asleep_since_ns);
	void *context;

	VECTOR(struct sleeper) threads;
	struct map by_tid;
	u32_vector vacant, unread, unswept, on_mutexes; /* of `threads` */
	struct inner_ids inner_ids;
	struct map mutexes_read; /* in this round */
	uint64_t switches;
	uint64_t uninterruptible_ns; /* when a thread was last found in such a sleep; or 0 */
	bool lacks_stacks; /* of some that sleep now */
	int refusal; /* the errno, if the kernel would not let a stack be read */
};

void sleepers_deinit(struct sleepers *sleepers);

/* Takes in what one ring of switches held. It returns the time of the last switch, or 0. */
uint64_t sleepers_scan(struct sleepers *sleepers, const byte_vector *records);
/* For one that slept before there were records. */
void sleepers_assume(struct sleepers *sleepers, int32_t pid, int32_t tid, uint64_t time_ns);
/* The kernel gives no more stacks, and its last ones may have been lost. */
void sleepers_end_sampling(struct sleepers *sleepers);
/* Sends what it reads as records of the counter `id`. It takes a bounded time. */
void sleepers_read(struct sleepers *sleepers, uint64_t id, struct pump *pump);
/* Sends the scheduler's sums for some of the threads that have run. */
void sleepers_sweep(struct sleepers *sleepers, uint64_t id, struct pump *pump);
