/* The last values of every open stream, found by the kernel's id or by task. */
#pragma once

#include "base/map.h"
#include "ledger/account/carry.h"
#include "ledger/account/ledger.h"

/* One sampling event's view of a stream: the leader and each sampling member have their own. */
struct stream {
	uint64_t number; /* as the recording calls it */
	uint64_t kernel_id; /* 0 unless it is inherited and has had a sample */
	uint32_t event, instance, slot;
	int32_t pid, tid; /* UNKNOWN_ID unless it is inherited */
	uint64_t losses_seen; /* how many its ring had had at its last readout */
	uint64_t period; /* of its last sample, if the kernel said */
	uint64_t extra_ns, extra_period_ns; /* as in struct reading; the latest that are known */
	uint64_t throttled_since_ns; /* 0 while it runs */
	bool paused; /* that throttle stopped its whole group at once */
	bool was_throttled, was_paused; /* since its last readout */
	struct carry *carry; /* NULL until it passes a marker */
	uint64_t values[];
};

/* All zeros is an empty table. */
struct streams {
	VECTOR(struct stream *) slots;
	u32_vector free_slots;
	struct map by_kernel_id, by_task;
	struct map lanes; /* each instance and event that an inherited stream has had */
	struct map threads_by_process; /* how many streams belong to other threads than the first */
	uint64_t numbered;
};

void streams_deinit(struct streams *streams);

/* NULL where streams_get() would change the table. */
struct stream *streams_find(const struct streams *streams, const struct reading *reading,
			    uint32_t event);
/* The reading's stream for `event`. One that is new has `width` values of 0. */
struct stream *streams_get(struct streams *streams, const struct reading *reading, uint32_t event,
			   uint32_t width);
void streams_remove(struct streams *streams, struct stream *stream);
/* `visit` sees each of the task's streams before it goes. */
void streams_remove_task(struct streams *streams, int32_t tid,
			 void (*visit)(void *context, const struct stream *stream), void *context);
/* Gives the streams of the process's surviving thread the id of the process. */
void streams_follow_exec(struct streams *streams, int32_t pid);
