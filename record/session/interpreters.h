/*
 * Reads Python's frames for each sample. Frames that are read even 40 us late are mostly wrong, so
 * each sample sends its thread a signal, at which ptrace stops it and which is then discarded.
 */
#pragma once

#include "record/session/open_events.h"
#include "symbols/python/frames.h"
#include "symbols/python/runtime.h"

/* All zeros, apart from `open_events`, is a new one. */
struct interpreters {
	struct open_events *open_events;
	struct python_files files;
	struct python_reader reader;
	VECTOR(struct interpreter_thread) threads;
	struct map by_tid;
	size_t functions_sent;
	bool has_sent_stop_function;
	uint64_t stops;
	uint64_t unmute_ns; /* when interpreters_read_pending() is due; or 0 */
	struct error *failure; /* the first, in opening a thread's events anew */
	char *refusal; /* why some Python could not be read; or NULL */
};

void interpreters_deinit(struct interpreters *interpreters);

/* For `runtimes`, before the events are tried: decides whether and how threads are stopped. */
void plan_interpreters(struct plan *plan);
/* Once they are: events that leave the kernel out need no traps. */
void settle_interpreters(struct plan *plan);

/* In place of open_events_add_thread(). `is_attached` if it ran before it was followed. */
struct error *interpreters_add_thread(struct interpreters *interpreters, int32_t pid, int32_t tid,
				      bool is_attached) MUST_USE;
void interpreters_end_thread(struct interpreters *interpreters, int32_t tid);
/* Before it is closed, as its thread has ended. */
void interpreters_forget_ring(struct interpreters *interpreters, const struct channel *samples);
/* At the stop after an exec, by which the thread has taken over the id of its process. */
struct error *interpreters_exec(struct interpreters *interpreters, int32_t old_tid, int32_t pid)
	MUST_USE;
/* At the stop for a signal. True if a sample sent it, and then it must not be passed on. */
bool interpreters_take_signal(struct interpreters *interpreters, int32_t tid, int number);
/* Before the rings are drained: reads the threads that are sampled, but not yet stopped. */
void interpreters_read_pending(struct interpreters *interpreters);
/* For the stack of a thread that has slept since then. `context` is a struct interpreters. */
void interpreters_read_sleeper(void *context, int32_t tid, uint64_t asleep_since_ns);
/* Before this process is suspended, so that no thread waits for it meanwhile. */
void interpreters_suspend(struct interpreters *interpreters);
void interpreters_remark(const struct interpreters *interpreters, struct findings *notes);
