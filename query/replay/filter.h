/* Selects whole readouts. All zeros selects every one. */
#pragma once

#include "query/replay/names.h"
#include "query/replay/where.h"

enum {
	SHORTHANDS = 5,
	MILLION = 1000000,
};

/* Which calls are slow. */
struct slowness {
	const char *typed; /* NULL if that is not asked */
	uint64_t bound_ns;
	uint32_t top_ppm; /* unless 0, in place of the bound: this share of each name's calls */
	bool takes_the_rest; /* the others are selected */
	bool takes_whole_calls; /* neither has a call that the filter's times would cut */
};

struct filter {
	uint64_t from_ns, to_ns; /* from the recording's start, half-open; `to_ns` 0 is its end */
	bool from_counts_back, to_counts_back; /* from its end instead, until filter_settle() */
	/* The next five are shorthands for conditions. No text is owned. */
	id_ranges pids, tids, cpus;
	string_vector comms;
	string_vector regions; /* patterns, for any region that a readout is within */
	string_vector focus, ignore, hide; /* patterns, for any frame of a stack */
	string_vector symbols, objects; /* and for the innermost that is not hidden */
	bool own_code; /* it hides every frame that is not the program's own */
	bool critical_path; /* it adds an event, which explains the calls of any `regions` */
	condition_vector conditions, code_conditions; /* the second on the symbol or the object */
	struct slowness slow;
	string_vector during; /* patterns, for a region that is open in any thread */
	const char *calls; /* the kind of call that is asked about; NULL for readouts */
	/* Set by filter_settle(). */
	const struct replay *replay;
	const struct call_selection *selection; /* or NULL. Settling it again keeps this */
	struct field_test tests[SHORTHANDS + CONDITIONS_MAX]; /* first those that need no row */
	size_t origin_tests, test_count;
};

/* What the patterns make of one frame. */
enum frame_verdict {
	FRAME_WANTED = 1 << 0, /* by `symbols` and `objects` */
	FRAME_FOCUSED = 1 << 1,
	FRAME_IGNORED = 1 << 2,
	FRAME_HIDDEN = 1 << 3,
};

void filter_deinit(struct filter *filter);
/*
 * Takes a bound on the time into the span, where it cuts waits and members as --time does. False
 * for any other condition, and until a span that counts from the end is settled.
 */
bool filter_narrow_span(struct filter *filter, const struct condition *condition);

/* NULL is no filter. */
bool filter_is_active(const struct filter *filter);
/* Whether it leaves readouts out by their time or task; by their code; or needs their callers. */
bool filter_is_by_origin(const struct filter *filter);
bool filter_is_by_task(const struct filter *filter); /* the first, but for times */
bool filter_is_by_code(const struct filter *filter);
bool filter_needs_stacks(const struct filter *filter);
struct filter filter_without_code(const struct filter *filter); /* a shallow copy */
struct filter filter_without_shorthands(const struct filter *filter); /* the same */
/* Whether a condition of --where is about that field. `filter` may be NULL. */
bool filter_tests_field(const struct filter *filter, enum field field);
/* A shallow copy with both times from the recording's start, and tests for its fields. */
struct filter filter_settle(const struct filter *filter, const struct replay *replay);
/* An error unless each condition fits the recording. A settled filter lacks those that do not. */
struct error *filter_check(const struct filter *filter, const struct description *description)
	MUST_USE;

/* A set of enum frame_verdict. `symbol` and `object` are NULL for what is no code, as a gap. */
unsigned filter_judge_frame(const struct filter *filter, const char *symbol,
			    const struct object_record *object);

static inline bool filter_hides_frames(const struct filter *filter)
{
	return filter->hide.count || filter->own_code;
}

/* These take a settled one. A readout with no task, or no CPU, fails a filter on that. */
bool filter_accepts_origin(const struct filter *filter, const struct origin *origin);
/* Its conditions on fields of the row itself. */
bool filter_accepts_row(const struct filter *filter, const struct block *block, size_t index);
bool filter_accepts_time(const struct filter *filter, uint64_t elapsed_ns);
/* Marks a wait of which only a piece is kept, and moves it to that piece's end. */
void clip_row(struct row *row, bool lacks_beginning, uint64_t end_ns);
/* Drops the rows that it does not select. Of a wait, it keeps the parts within its times. */
void filter_block(const struct filter *filter, const struct description *description,
		  struct block *block);
