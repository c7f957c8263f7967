/* The answer to a query: rows of counts, with the ledger and the findings. Views print this. */
#pragma once

#include "base/metric.h"
#include "base/string_table.h"
#include "query/dimensions.h"
#include "query/replay/path_rows.h"

enum {
	/* With fewer of any of its events, chance alone moves a ratio by over a fifth. */
	METRIC_SAMPLES_MIN = 20,
	ESTIMATE_FRACTION_BITS = 32,
	LONGEST_WAITS = 10,
};

/* One event in one row. */
struct amount {
	uint64_t count, samples;
	/* Integers, so that the order of the additions cannot show. */
	union {
		unsigned __int128 estimate; /* in fixed point */
		unsigned __int128 variance; /* of a weighed event, which counts all the time */
	};
};

typedef VECTOR(struct amount) amount_vector;

struct profile_row {
	const struct row_key *key; /* NULL for the total */
	struct amount *amounts; /* one for each event */
	struct amount *inclusive; /* the same with its callees; NULL unless the view has stacks */
	uint32_t depth; /* in a tree, the number of its callers */
	bool has_tail; /* of a known task */
	bool is_unseen; /* its tasks allocated where that cannot be counted */
	bool blended; /* its counts of :S members may have built up in other code */
};

typedef VECTOR(struct profile_row) row_vector;

/*
 * A stretch of a tree with no fork. Only its last row has counts of its own, and all have the same
 * inclusive ones, so a tree takes memory by its stacks rather than by its rows.
 */
struct branch {
	struct profile_row last;
	uint32_t length; /* in rows */
	size_t first_call; /* in the profile's `calls` */
};

struct profile_event {
	const char *name, *unit;
	double scale;
	uint32_t leader, placed_by; /* UINT32_MAX where the recordings disagree */
	uint64_t sampled, gap, tail;
	uint64_t accounted; /* in all recordings, whatever the filters by code leave out */
	uint64_t gap_by_cause[GAP_CAUSES];
	uint64_t taskless; /* the part of the total that no task can claim */
	uint64_t mismatch; /* of a member: between its own readouts and its leader's, unfiltered */
	uint32_t part_of; /* the derived event that it adds to, such as thread-time; or 0 */
	bool derived;
	enum event_kind kind;
	double coverage; /* NaN if unknown */
	bool total_from_kernel;
	bool estimated; /* it counted for only part of the time */
	bool is_weighed; /* see sampling_error.h */
	bool lacks_zero; /* see event_lacks_zero(); its rows are levels, and not changes */
	bool has_counter;
	bool throttled;
	bool is_misplaced; /* see struct event_account */
	const char *unavailable; /* why, if so in any recording; its counts must not be shown */
};

struct profile_source {
	const char *path;
	const char *subject; /* the command, or else the target, as `nginx (-p 12)` or `-a` */
	uint64_t duration_ns, start_unix_ns;
	uint64_t length_ns; /* with the time switched off, which the duration lacks */
	uint64_t run_unix_ns; /* the start of the run, of which it may be a part */
};

/* The longest waits are listed in this order first. */
enum wait_rank {
	WAIT_OF_IDLE_THREAD,
	WAIT_OFF_PATH,
	WAIT_ON_PATH, /* it held up the critical path */
};

struct wait_frame {
	const char *symbol;
	uint64_t is_own;
};

struct long_wait {
	enum wait_rank rank;
	uint32_t event;
	uint64_t length_ns, from_ns; /* the second from the start of its recording */
	uint8_t clipped; /* enum wait_clip */
	struct origin origin;
	struct value waker, holder;
	const char *lock; /* or NULL */
	const char *path;
	enum gap_cause cause;
	uint32_t depth;
	const struct wait_frame *stack; /* the innermost first; equal stacks share one */
};

/* All zeros is a flat table of functions. Any other needs a sort by code. */
struct view {
	bool children; /* rows have inclusive amounts too */
	bool tree; /* and there is a row for each path of calls; not with `children` */
	bool inlined; /* an inlined call is a frame, as any other */
	const char *annotated; /* as typed; all other functions make one row. Or NULL */
	/* With `tree`: the function, as typed, whose outermost call is at depth 0. Or NULL. */
	const char *root;
	bool upward; /* its callers follow it, in place of its callees */
	bool lists_stacks; /* even upward, a row's own counts are those of the paths that end in it
			    */
	double least_share; /* rows with less of every event are summed in [other] */
	uint64_t limit; /* and those after this many, unless it is 0. Not with `tree` */
};

struct profile {
	struct sort sort;
	struct view view;
	VECTOR(struct profile_source) sources;
	VECTOR(struct profile_event) events; /* in the order of the first recording */
	uint32_t main_event; /* it orders the rows */
	metric_vector metrics;
	/* The largest first. For a tree, see profile_for_each_row(): these are its keys, unordered.
	 */
	row_vector rows;
	VECTOR(struct branch) branches; /* of a tree; each is followed by its callees */
	struct profile_row total;
	uint64_t samples; /* those of the main event in `total` */
	uint64_t leader_samples; /* of all groups; a wait is none */
	bool complete, filtered, cut_in_time;
	bool follows_leaders; /* each task's count of a member is that in its leader's readouts */
	bool members_overrun; /* some task has more of one than that; see struct member_fit */
	bool keeps_tasks_whole; /* of the filters */
	bool lacks_code; /* a filter left some out */
	bool hides_system_code;
	struct findings findings;
	VECTOR(struct long_wait) longest_waits; /* if asked for */
	/* Of the whole critical path, whatever the filters pass. */
	uint64_t path_ns_by_state[PATH_STATES];
	size_t idle_threads; /* those whose sleep is in the row [idle] */
	const char *blend_remedy; /* how to place the counts truly; NULL with no blends */
	/* For a query with `visit`: where each leaf went, in `rows` or `branches`; or UINT32_MAX.
	 */
	u32_vector row_by_leaf;

	amount_vector amounts; /* those of the total, then those of the rows */
	amount_vector inclusive;
	u32_vector calls; /* the rows that the branches go through */
	struct map built_by_srcline; /* when the program was written, in seconds */
	struct map start_line_by_code; /* by symbol and srcline: the line of the function's head */
	struct map start_by_twin; /* the offset of each function's first byte */
	bool has_twins;
	struct map system_code; /* of a tree, by symbol and object: what is not the program's own */
	struct string_table text, keys;
};

void profile_deinit(struct profile *profile);

/* Whether there is a count or a sample of some event. */
bool amounts_hold_any(const struct profile *profile, const struct amount *amounts);

/* The sum over the recordings. */
uint64_t profile_duration_ns(const struct profile *profile);
/* NULL unless all the recordings have the same. */
const char *profile_subject(const struct profile *profile);

/* The place of critical-time among the events, or 0. */
uint32_t profile_path_event(const struct profile *profile);
/* The length of the whole critical path, or 0 if it was not traced. */
uint64_t profile_path_ns(const struct profile *profile);

void profile_note_start(struct profile *profile, const struct row_key *key, uint64_t start);
/* Where the row's function begins in its file, if another there has its name too; else 0. */
uint64_t row_twin_start(const struct profile *profile, const struct row_key *key);

/* For a tree by symbol. A row such as [truncated] is not. */
static inline bool row_is_system_code(const struct profile *profile, const struct row_key *key)
{
	return map_find(&profile->system_code, (uintptr_t)key->symbol, (uintptr_t)key->object);
}

/* It holds the sleep of idle threads, which is often the most and never what mattered. */
bool row_is_idle(const struct profile *profile, const struct row_key *key);

/* Sorted rows lie all over memory. See map_prefetch() for the attribute. */
static inline __attribute__((always_inline)) void row_prefetch(const struct profile_row *row)
{
	for (size_t at = 0; at < sizeof(*row->key); at += 64)
		__builtin_prefetch((const char *)row->key + at);
	__builtin_prefetch(&row->key->is_other);
	__builtin_prefetch(row->amounts);
}

struct row_cursor {
	size_t index;
	uint32_t step;
	struct profile_row row;
};
/* NULL at the end. A row of a tree holds only until the next call. */
const struct profile_row *profile_next_row(const struct profile *profile,
					   struct row_cursor *cursor);
/* Over the rows to show, in order. */
#define profile_for_each_row(row, profile)                                                         \
	for (struct row_cursor cursor_ = { 0 }, *once_ = &cursor_; once_; once_ = NULL)            \
		for (const struct profile_row *(row);                                              \
		     ((row) = profile_next_row(profile, &cursor_));)

/* A copy that lives as long as the profile; equal texts share one. NULL stays NULL. */
static inline const char *profile_keep(struct profile *profile, const char *text)
{
	return text ? string_table_get(&profile->text, string_table_add(&profile->text, text))
		    : NULL;
}

/* Its counts go to whichever function another event's sample fell in. */
static inline bool event_borrows_samples(const struct profile *profile, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	return event->placed_by != index && !event->unavailable;
}

/* It places its own counts, but with too few samples to place them well. */
static inline bool is_sparse_member(const struct profile *profile, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	uint64_t samples = profile->total.amounts[index].samples;
	return event->leader != index && event->placed_by == index && samples &&
	       samples < METRIC_SAMPLES_MIN && event->sampled > samples;
}

/* Whether its tasks had more of the event than could be counted. */
static inline bool row_has_part(const struct profile *profile, const struct profile_row *row,
				size_t index)
{
	return row->is_unseen && profile->events.items[index].is_weighed;
}

/* Whether it has no count of the event to show, not even 0. */
static inline bool row_lacks_count(const struct profile *profile, const struct profile_row *row,
				   size_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	return event->unavailable || (!row->amounts[index].count &&
				      (event->lacks_zero || row_has_part(profile, row, index)));
}

static inline bool view_has_stacks(const struct view *view)
{
	return view->children || view->tree;
}

/* The row with the amounts that it is ordered by: the inclusive ones, where it has any. */
static inline struct profile_row row_with_callees(const struct profile_row *row)
{
	struct profile_row whole = *row;
	whole.amounts = row->inclusive ?: row->amounts;
	return whole;
}

static inline void amount_add(struct amount *sum, const struct amount *more)
{
	sum->count += more->count;
	sum->samples += more->samples;
	sum->estimate += more->estimate;
}

/* The count that full coverage would have given. */
static inline double amount_estimate(const struct amount *amount)
{
	unsigned __int128 half = UINT64_C(1) << (ESTIMATE_FRACTION_BITS - 1);
	return (double)((amount->estimate + half) >> ESTIMATE_FRACTION_BITS);
}
