/* How finely the readouts of a recording are told apart as they are summed. */
#pragma once

#include "query/query.h"

struct group_by {
	const struct replay *replay;
	uint32_t fields; /* a bit for each that has no row; any of code gives symbol and object */
	enum field of_rows[2 * SORT_OTHERS_MAX]; /* the others, by the recording's numbers */
	size_t of_rows_count;
	const struct condition *conditions; /* those of the filter that it was read with */
	const struct call_selection *selection; /* the same */
	bool stacks, inlined, streams;
	/* Unless 0, only one in this many samples of the first event keeps its stack. */
	uint32_t stack_stride;
	bool blends_by_object;
	const char *annotated; /* as in a view */
	const char *addresses_in; /* as in a query */
	uint64_t from_ns, to_ns; /* as in a settled filter */
	uint64_t slice_ns; /* 0 for no slices */
};

/* Makes it fine enough for the query. */
void group_by_add_query(struct group_by *group_by, const struct query *query,
			const struct replay *replay);
/* Whether sums of this grouping can be regrouped into those of `wanted`. */
bool group_by_covers(const struct group_by *group_by, const struct group_by *wanted);

/* Its place in `of_rows`, or their count. */
size_t group_by_place(const struct group_by *group_by, enum field field);

static inline bool group_by_has(const struct group_by *group_by, enum field field)
{
	return group_by->fields >> field & 1;
}

static inline bool group_by_needs_source(const struct group_by *group_by)
{
	return group_by->inlined || group_by_has(group_by, FIELD_SRCLINE);
}

/* If not, code goes by the numbers of its functions. */
static inline bool group_by_has_sites(const struct group_by *group_by)
{
	return group_by_needs_source(group_by) || group_by_has(group_by, FIELD_ADDRESS);
}
