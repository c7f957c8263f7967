/*
 * Reads, from outside, the stacks of threads that have slept for a while. A sleeper cannot change
 * its stack, and whether it slept on through the reading is for the sink to tell, by the records
 * before it. So the cost is bound by the length of the waits, however many there are.
 */
#pragma once

#include "record/drain/pump.h"
#include "symbols/unwind/machine.h"

/* All zeros, apart from the first four, is a new one. */
struct sleepers {
	const struct machine *machine; /* NULL if no stacks are wanted */
	uint32_t stack_bytes;
	int64_t clock_offset_ns;
	uint64_t sampled_since_ns; /* from when the kernel gives the stacks itself; 0 if it does not
				    */

	VECTOR(struct sleeper) threads;
	struct map by_tid;
	u32_vector unread, unswept; /* of `threads`, the earliest first */
	uint64_t switches;
	int refusal; /* the errno, if the kernel would not let a stack be read */
};

void sleepers_deinit(struct sleepers *sleepers);

/* What one ring of switches held. */
/* It returns the time of the last switch, or 0. */
uint64_t sleepers_scan(struct sleepers *sleepers, const byte_vector *records);
/* For one that slept before there were records. */
void sleepers_assume(struct sleepers *sleepers, int32_t pid, int32_t tid, uint64_t time_ns);
/* The kernel gives no more stacks, and its last ones may have been lost. */
void sleepers_end_sampling(struct sleepers *sleepers);
/* Sends the stacks as samples of the counter `id`. It takes a bounded time. */
void sleepers_read(struct sleepers *sleepers, uint64_t id, struct pump *pump);
/* Sends the scheduler's sums for some of the threads that have run. */
void sleepers_sweep(struct sleepers *sleepers, uint64_t id, struct pump *pump);
