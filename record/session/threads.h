/* Each thread's own counts and name, in a session of ATTACH_PER_THREAD. */
#pragma once

#include "record/session/open_events.h"

struct counted_thread {
	int32_t tid, former_tid; /* as in its attach point */
	uint32_t namesakes; /* earlier threads with that id */
	char comm[COMM_BYTES];
	bool ended;
	uint32_t ring; /* unlike the tid, it is never used again */
	/* One for each event: the counts so far, and what the caller has taken of them. */
	struct event_total *totals, *taken;
};

/* All zeros is an empty one. */
struct thread_list {
	VECTOR(struct counted_thread) threads;
	struct map by_ring, count_by_tid;
};

void thread_list_deinit(struct thread_list *list);

/* Reads each thread that is still counted. */
struct error *thread_list_read(struct thread_list *list, const struct open_events *open_events)
	MUST_USE;
/* Call it before open_events_end_thread(). */
struct error *thread_list_end(struct thread_list *list, const struct open_events *open_events,
			      const struct channel *samples) MUST_USE;
/* Call it before a thread is reaped, after which it has no name. */
void thread_list_keep_name(struct thread_list *list, const struct open_events *open_events,
			   int32_t tid);
void thread_list_forget_ended(struct thread_list *list);
