/* The calls of one kind, by the fields of the sort: their exact sums, and how single calls are
 * spread. */
#pragma once

#include "query/query.h"

enum {
	SPREAD_BARS = 16,
	SLOWEST_CALLS = 3,
};

struct call_spread {
	uint64_t sum; /* of all calls, the recursive ones too */
	uint64_t least, median, percentile_99, greatest;
	uint64_t bars[SPREAD_BARS]; /* of equal widths, from the least to the 99th percentile */
	struct map calls_by_value; /* until calls_finish() */
};

struct slow_call {
	uint64_t length_ns, from_ns; /* the second from the start of its recording */
	int32_t tid;
	const char *path;
};

struct region_row {
	const char *name; /* its key, for people */
	const struct row_key *key;
	const char *labels[SORT_FIELDS_MAX]; /* the same, for each field of the sort */
	uint64_t calls; /* those that are exact; all that follows is of them alone */
	uint64_t errors;
	uint64_t inexact_calls, inexact_by_cause[GAP_CAUSES];
	/* For each of the profile's events, and then for wall time. */
	uint64_t *totals; /* a call within an exact one of its name adds nothing */
	struct call_spread *spreads;
	struct slow_call slowest[SLOWEST_CALLS];
};

/* All zeros has no rows. */
struct calls {
	VECTOR(struct region_row) rows; /* after calls_finish(), the longest in all first */
	struct string_table keys; /* those of the rows, in their first order */
	size_t wall; /* the place of wall time */
	uint64_t marker_ns; /* the most that a marker cost */
	/* The lost calls that might belong in the rows, where that cannot be told of each. */
	uint64_t unplaced_calls;
	bool are_syscalls, is_by_file;
	bool is_of_trace; /* for the caller to set: no recording is kept */
	struct arena arena;
};

void calls_deinit(struct calls *calls);
struct error *calls_add(struct calls *calls, struct profile *profile, const struct source *source)
	MUST_USE;
void calls_finish(struct calls *calls, struct profile *profile);

/* Waits, and what derives from them, are not read by markers. */
static inline bool calls_have_event(const struct profile *profile, size_t event)
{
	const struct profile_event *events = profile->events.items;
	return event == profile->events.count ||
	       (events[event].kind != EVENT_KIND_DURATION && !events[event].derived);
}

double region_metric(const struct profile *profile, const struct region_row *row,
		     const struct metric *metric);
