/* A question about a dataset: which readouts, told apart by what, and with which measures. */
#pragma once

#include "query/profile.h"

struct sums;
struct calls;
struct hot_code;
struct tally;

/* One recording, while it is open and summed. */
struct source {
	struct replay *replay;
	const struct account *account; /* finished */
	const struct filter *filter; /* settled */
	const uint32_t *places; /* of its events in the profile */
	uint64_t slice_ns;
	const struct sums *sums;
	enum field sorted[SORT_FIELDS_MAX]; /* the recording's numbers for the fields of the sort */
};

/* One of the events that some readouts place. It has no padding. */
struct placed_event {
	double estimate_factor;
	uint32_t event; /* in the profile */
	uint32_t column; /* of the readouts' counts */
};

/* The readouts of one event that a query does not tell apart. */
struct placed_sum {
	const struct origin *origin;
	uint64_t slice;
	uint32_t sampler; /* the recording's event that took them */
	uint32_t leaf; /* for the profile's `row_by_leaf` */
	uint8_t kind, cause;
	bool has_task;
	bool left_out; /* by a filter by code */
	uint64_t readouts;
	const uint64_t *counts;
	const struct placed_event *events;
	uint32_t event_count;
	const struct tally *tally;
	uint32_t values; /* for tally_values(), or 0 */
};

/* All zeros asks for the total alone. */
struct query {
	const struct filter *filter; /* or NULL */
	struct sort sort;
	struct view view;
	const char *event; /* the main one; NULL for the first */
	const string_vector *metrics; /* NAME=EXPRESSION; or NULL */
	uint64_t slice_ns; /* for FIELD_TIME; 0 is 100 ms */
	const char *addresses_in; /* a function: FIELD_ADDRESS tells apart those of no other */
	bool allows_absent_root; /* the tree is then empty */
	struct calls *calls; /* if not NULL, it gets the calls of each region */
	struct hot_code *hot_code; /* if not NULL, it gets its sums; see hot_code_suits() */
	bool lists_waits; /* the longest; it takes a reading of their blocks */
	bool ranks_waits; /* then: those on the critical path come first, which takes another */
	uint32_t waits_wanted; /* then: so many, however alike; or 0 for a few of each kind */
	bool is_for_sharing; /* so no command has its arguments, unless the sort has cmdline */
	bool explains_time; /* so the heap orders the rows only if `event` names it */
	bool warns_of_truncated_stacks; /* for a view that has no row to show them */
	bool shows_every_frame; /* of a tree, so the profile needs no `system_code` */

	/* The rest is optional. */
	void (*advance)(void *progress, uint64_t done, uint64_t total);
	void *progress;
	/* It gets each recording once that is summed. */
	struct error *(*examine)(void *context, const struct source *source);
	/* Then it gets each sum of the tasks and times that the filters pass. */
	void (*visit)(void *context, const struct source *source, const struct placed_sum *sum);
	/* The sums that it gets are by stream, thread and region, and by at most this many round
	 * slices of time. */
	uint32_t visited_slices;
	/* And by each field that this accepts, while there is room. */
	bool (*visits_by)(void *context, const struct replay *replay, enum field field);
	void *context;
};

/* Steps go 1, 2, 10, 20, 100: round, and each a multiple of the last, so slices merge exactly. */
uint32_t round_step_factor(uint64_t step_ns);

/* A command, or the flags that chose a target, as the query may show it. The caller frees it. */
char *query_subject(const struct query *query, const char *subject);
