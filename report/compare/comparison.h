/* What changed between sets of runs, and how surely. The printers work from this. */
#pragma once

#include "base/statistics.h"
#include "query/query.h"

enum {
	INTERVALS_MAX = 1000,
};

#define WALL_TIME "wall-time"

struct compared_event {
	const char *name, *unit; /* wall time is the event wall-time */
	double scale;
	bool estimated; /* it counted part of the time in some run, and was scaled up to the whole
			 */
	bool borrows_samples; /* its functions are those that another event's samples fell in */
	bool is_metric;
	bool is_level; /* it is held, so no stretch of the work has a share of it */
};

struct compared_row {
	const char *symbol; /* a function, [total], [gap] or [tail]; NULL if not sorted by */
	const char *object; /* NULL for those three */
	const struct compared_event *event;
	struct contrast contrast;
	const struct row_key *key; /* its other fields; NULL for a total */
	uint32_t depth; /* in a tree */
};

/* Whether its counts may belong to the functions that ran just before it. */
static inline bool compared_row_may_be_blended(const struct compared_row *row)
{
	return row->object && row->event->borrows_samples;
}

struct compared_interval {
	uint64_t from, to; /* in counts of the work event */
	const struct compared_event *event;
	struct contrast contrast;
	const char *symbol; /* the function that moved most in the same direction, or NULL */
	bool untimed; /* it would have a verdict, but that function is [tail] */
};

/* A recording, or a folder of them. */
struct variant {
	const char *path;
	const char *subject; /* the command of its first run; may be "" */
};

/* One variant against the base. */
struct pairing {
	const struct variant *base, *new;
	size_t runs[2]; /* those that were used */
	bool paired; /* by the rounds of a batch */
	/* First the totals, the main event's leading. Then each event's largest differences first.
	 */
	VECTOR(struct compared_row) rows;
	size_t total_count;
	size_t judged_count; /* the first of them, by --fail-over */
	VECTOR(struct compared_row) unjudged; /* other totals that surely grew by over its limit */
	/* Of the main total, rows.items[0]. NaN and 0 where unknown. */
	double detectable; /* the change that these runs would show four times in five */
	size_t more_runs; /* a side, to settle an unclear change of this size; 0 if out of reach */
	bool tripped; /* by any that it judged */
	/* With --every: event by event, each in order of work. The one to show comes first. */
	VECTOR(struct compared_interval) intervals;
	double boundary_error; /* the most work that may be on the wrong side of a boundary */
};

enum judgement {
	GATE_PASSED,
	GATE_UNDECIDED, /* the runs do not show that it is within the limit either */
	GATE_FAILED,
};

enum judgement judge_total(const struct contrast *total, double limit);

struct comparison {
	VECTOR(struct variant) variants; /* the base first */
	VECTOR(struct compared_event)
	events; /* those of the base's first run, wall time, then metrics */
	struct sort sort;
	struct view view;
	bool by_call; /* the rows are regions, and hold the mean of one call */
	bool has_stacks; /* every run has */
	VECTOR(struct pairing) pairings; /* one for each variant after the base */
	const struct compared_event *work; /* NULL without --every */
	uint64_t work_step;
	double limit; /* of --fail-over, as a share; NaN without it */
	bool complete; /* no recording was left out */
	struct findings findings;
	struct string_table text;
};

struct comparison_request {
	const string_vector *paths; /* at least two */
	struct query query; /* of each run */
	const string_vector *events; /* empty for all */
	const char *work_event; /* NULL for no intervals */
	uint64_t work_step;
	bool work_step_is_duration;
	double limit;
	bool by_call;
	/* May be NULL. */
	void (*advance)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* `comparison` is all zeros, and needs comparison_deinit() even after an error. */
struct error *comparison_build(const struct comparison_request *request,
			       struct comparison *comparison) MUST_USE;
void comparison_deinit(struct comparison *comparison);

/* A copy that lives as long as the comparison; equal texts share one. */
static inline const char *comparison_keep(struct comparison *comparison, const char *text)
{
	return string_table_get(&comparison->text, string_table_add(&comparison->text, text));
}
