/*
 * The part of a filter that goes by calls: --slower-than, --during, and conditions on fields that
 * only calls have. The calls are read once for each recording, and become spans of time.
 */
#pragma once

#include "base/string_table.h"
#include "query/replay/call_spans.h"
#include "query/replay/filter.h"

#include <stdatomic.h>

struct call_selection {
	char *question; /* the flags that it was made for */
	struct error *error; /* why it could not be made; it then selects nothing */
	span_sets sets;
	/*
	 * The same sets, not owned. The first choose the calls that the critical path explains, and
	 * as that leads through other threads, only the second cut its rows.
	 */
	span_sets choosing_paths, cutting_paths;
	const char *slow_kind; /* of the calls that --slower-than judges, or NULL */
	bool judges_rows; /* those calls are the rows, and have no spans */
	/* For a percentile: a call is slow if it is longer than the bound for its name. */
	struct string_table names;
	u64_vector bounds_ns;
	uint64_t inexact_calls; /* that might have been selected, had their lengths been known */
	uint64_t wait_blocks;
	atomic_bool has_joined_pieces; /* of some wait; any reader may set it */
};

void call_selection_destroy(struct call_selection *selection);

/* The kind of call that a condition is about, if the filter's own rows lack its field; or NULL. */
const char *condition_call_kind(const struct condition *condition,
				const struct description *description, const struct filter *filter);
/* It lives as long as the replay. NULL if the filter does not go by calls. For one thread only. */
const struct call_selection *call_selection_for(const struct replay *replay,
						const struct filter *filter);

/* The rest take a settled filter that has a selection. */
bool call_selection_accepts(const struct filter *filter, const struct block *block, size_t index);
/* Keeps the selected pieces of a block of waits. */
void call_selection_cut_waits(const struct filter *filter, struct block *block);

/* Visits the exact calls that a filter's --slower-than selects, but none within a namesake. */
struct error *visit_selected_calls(const struct filter *filter,
				   void (*visit)(void *context, const struct subject *call),
				   void *context) MUST_USE;
