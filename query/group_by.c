#include "query/group_by.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/digits.h"
#include "query/hot_code.h"

enum {
	SLICE_DEFAULT_NS = 100 * NS_PER_MS,
	ROUND_STEP_MIN_NS = 1000,
};

uint32_t round_step_factor(uint64_t step_ns)
{
	return step_ns == powers_of_ten[decimal_length(step_ns) - 1] ? 2 : 5;
}

static uint64_t round_step(const struct group_by *group_by, const struct replay *replay,
			   uint32_t slices)
{
	/* The end itself is a readout's time, and the span is half-open. */
	uint64_t end_ns = MIN(replay_length_ns(replay) + 1, group_by->to_ns ?: UINT64_MAX);
	uint64_t step_ns = ROUND_STEP_MIN_NS;
	while (step_ns <= subtract_or_zero(end_ns, group_by->from_ns) / slices)
		step_ns *= round_step_factor(step_ns);
	return step_ns;
}

size_t group_by_place(const struct group_by *group_by, enum field field)
{
	size_t place = 0;
	while (place < group_by->of_rows_count && group_by->of_rows[place] != field)
		place++;
	return place;
}

static void add_field(struct group_by *group_by, enum field field)
{
	size_t place = group_by_place(group_by, field);
	if (field < FIELDS_IN_EVERY_KEY ||
	    field_is_of_origin(replay_description(group_by->replay), field))
		group_by->fields |= 1 << (field < FIELDS_BUILT_IN ? field : FIELD_PROCESS);
	else if (place == group_by->of_rows_count && place < ARRAY_SIZE(group_by->of_rows))
		group_by->of_rows[group_by->of_rows_count++] = field;
}

void group_by_add_query(struct group_by *group_by, const struct query *query,
			const struct replay *replay)
{
	const struct sort *sort = &query->sort;
	struct filter filter = filter_settle(query->filter, replay);
	/* Of queries that share a reading, the first has its way. */
	if (!group_by->fields) {
		group_by->blends_by_object =
			sort_is_by_code(sort) && sort_naming_field(sort) == FIELD_OBJECT;
		group_by->addresses_in = query->addresses_in;
	}
	group_by->replay = replay;
	group_by->conditions = filter.conditions.items;
	group_by->selection = filter.selection;
	for (size_t i = 0; i < sort->count && !query->calls; i++) {
		enum field field = sort_field_in(sort, sort->fields[i], replay);
		if (field != NO_FIELD)
			add_field(group_by, field);
	}
	if (sort_is_by_code(sort) || filter_is_by_code(&filter))
		group_by->fields |= 1 << FIELD_SYMBOL;
	/* So that the code of a program whose heap cannot be seen is known; see unseen.h. */
	for (uint32_t event = 0; event < replay_description(replay)->events.count; event++)
		if (event_is_weighed(replay_description(replay), event))
			group_by->fields |= 1 << FIELD_PROCESS;
	/* These come with the function and the recording. */
	group_by->fields &= ~(1U << FIELD_OBJECT | 1U << FIELD_FILE);
	group_by->stacks |= view_has_stacks(&query->view) ||
			    (filter_needs_stacks(&filter) && group_by_has(group_by, FIELD_SYMBOL));
	if (query->hot_code && !group_by->stacks && !filter_is_active(&filter))
		group_by->stack_stride = hot_code_stride(replay);
	group_by->stacks |= query->hot_code != NULL;
	group_by->inlined |= query->view.inlined;
	group_by->annotated = group_by->annotated ?: query->view.annotated;
	group_by->from_ns = filter.from_ns;
	group_by->to_ns = filter.to_ns;
	if (sort_has(sort, FIELD_TIME))
		group_by->slice_ns = query->slice_ns ?: SLICE_DEFAULT_NS;
	if (query->visited_slices) {
		group_by->streams = true;
		group_by->fields |= 1 << FIELD_PID | 1 << FIELD_TID | 1 << FIELD_REGION;
		group_by->slice_ns = round_step(group_by, replay, query->visited_slices);
	}
	for (enum field field = 0;
	     query->visits_by && field < field_count(replay_description(replay)); field++)
		if (query->visits_by(query->context, replay, field))
			add_field(group_by, field);
}

bool group_by_covers(const struct group_by *group_by, const struct group_by *wanted)
{
	for (size_t i = 0; i < wanted->of_rows_count; i++)
		if (group_by_place(group_by, wanted->of_rows[i]) == group_by->of_rows_count)
			return false;
	return !group_by->stack_stride && !(wanted->fields & ~group_by->fields) &&
	       group_by->conditions == wanted->conditions &&
	       group_by->selection == wanted->selection && group_by->stacks >= wanted->stacks &&
	       group_by->inlined >= wanted->inlined && group_by->streams >= wanted->streams &&
	       !strcmp(group_by->annotated ?: "", wanted->annotated ?: "") &&
	       (!group_by->addresses_in || !group_by_has(wanted, FIELD_ADDRESS) ||
		!strcmp(group_by->addresses_in, wanted->addresses_in ?: "")) &&
	       (!group_by->annotated || group_by->inlined == wanted->inlined) &&
	       group_by->from_ns == wanted->from_ns && group_by->to_ns == wanted->to_ns &&
	       (!wanted->slice_ns || group_by->slice_ns == wanted->slice_ns);
}
