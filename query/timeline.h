/*
 * A recording as other viewers draw it: a lane of stacks for each thread, marks for what has
 * fields, and counts over time for each process. Times are nanoseconds from the recording's start.
 */
#pragma once

#include "query/lane.h"
#include "query/query.h"
#include "query/stack_table.h"

enum {
	/* Counts of no task, and each CPU's idle task, get ids from here on, which no task has. */
	FIRST_MADE_UP_ID = 1 << 22,
};

struct timeline_thread {
	uint32_t tid;
	uint32_t process; /* its place among the timeline's */
	char comm[COMM_BYTES]; /* the last that it had */
	struct lane lane;
};

struct timeline_process {
	uint32_t pid;
	uint32_t thread; /* the main one, or else the first that was met */
};

/* The counts of one event in one process. */
struct timeline_counter {
	uint32_t process, event;
	uint64_t shown_ns, latest_ns;
	uint64_t total, unshown; /* in two's complement for a signed event */
};

#define MARK_OF_WAIT "wait"

struct mark_detail {
	const char *name;
	enum field_type type;
	struct value value; /* may be null */
};

/* A wait, a call, a gap, or a sample with fields. It holds only during the call that gets it. */
struct timeline_mark {
	const char *kind, *name;
	uint32_t layout; /* marks with the same have the same kind, and details of the same names */
	uint64_t from_ns, to_ns;
	bool is_instant;
	uint32_t stack; /* or 0 */
	const struct mark_detail *details;
	size_t detail_count;
};

/* Threads and counters are given by their places in the timeline, and are met in that order. */
struct timeline_sink {
	/* A thread's pieces are in order, and none is empty. `wait` may be NULL. */
	void (*piece)(void *context, uint32_t thread, struct lane_piece piece, uint64_t count,
		      const struct timeline_mark *wait);
	/* Those that are no piece. */
	void (*mark)(void *context, uint32_t thread, const struct timeline_mark *mark);
	/* What was counted since its previous point. The first point is 0. */
	void (*point)(void *context, uint32_t counter, uint64_t time_ns, uint64_t count);
	void *context;
	const int *os_error; /* once that is set, the rest is not read */
};

/* All zeros is an empty one. */
struct timeline {
	struct replay *replay;
	const struct filter *filter;
	struct profile profile; /* the totals and findings; its main event is that of the pieces */
	bool is_timed; /* a piece's count is its length; if not, that only gives it room */
	struct stack_table stacks;
	VECTOR(struct timeline_thread) threads;
	VECTOR(struct timeline_process) processes;
	VECTOR(struct timeline_counter) counters;
};

/*
 * Opens one recording, for the filter and the event of the query. With `prefers_time` and no event
 * named, a clock takes the place of a main event that is no time.
 */
struct error *timeline_open(struct timeline *timeline, const char *path, const struct query *query,
			    bool prefers_time) MUST_USE;
void timeline_deinit(struct timeline *timeline);

/* Once. */
struct error *timeline_walk(struct timeline *timeline, const struct timeline_sink *sink) MUST_USE;

/* The time between two samples of the main event; a guess where that is no clock. */
uint64_t timeline_period_ns(const struct timeline *timeline);

static inline const struct profile_event *timeline_event(const struct timeline *timeline)
{
	return &timeline->profile.events.items[timeline->profile.main_event];
}

static inline const char *timeline_thread_name(const struct timeline *timeline, uint32_t thread)
{
	const char *comm = timeline->threads.items[thread].comm;
	return *comm ? comm : "[unknown]";
}
