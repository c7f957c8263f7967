/* Calls that have ended, on their way into the recording. Some wait, as they may yet prove wrong.
 */
#pragma once

#include "format/block_builder.h"

/* `counts` has the group's, and then the call's length in nanoseconds. */
struct call {
	struct origin origin;
	uint64_t end_ns;
	enum gap_cause cause; /* why it is inexact; its counts are then 0 */
	bool is_recursive; /* it lies within another call of its name */
	const uint64_t *counts;
	uint32_t kind; /* its place among the description's */
	struct field_values values;
	struct stack stack; /* where it began; of depth 0 if that is not kept */
};

/* One block of memory, with all that it points to. */
struct call *call_copy(const struct call *call, uint32_t count_width);
void call_set_apart(struct call *call, enum gap_cause cause);

struct waiting_call {
	struct call *call;
	uint64_t doubt; /* 0 if it only waits its turn */
};

/* All zeros, apart from the first three, is an empty one. */
struct call_queue {
	uint32_t count_width;
	void (*take)(void *context, const struct call *call);
	void *context;
	VECTOR(struct waiting_call) waiting;
};

void call_queue_deinit(struct call_queue *queue);
/* Unless `doubt` is 0 the call waits, and those after it do too, so that the order holds. */
void call_queue_add(struct call_queue *queue, const struct call *call, uint64_t doubt);
/* Sets the calls apart that wait with this doubt. */
void call_queue_reject(struct call_queue *queue, uint64_t doubt);
void call_queue_release(struct call_queue *queue);
