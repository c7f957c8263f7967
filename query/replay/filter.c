#include "query/replay/filter.h"

#include "base/arithmetic.h"
#include "query/replay/call_selection.h"
#include "query/replay/own_code.h"
#include "query/replay/pattern.h"
#include "query/replay/replay.h"

void filter_deinit(struct filter *filter)
{
	vector_deinit(&filter->pids);
	vector_deinit(&filter->tids);
	vector_deinit(&filter->cpus);
	vector_deinit(&filter->comms);
	vector_deinit(&filter->regions);
	vector_deinit(&filter->during);
	vector_deinit(&filter->focus);
	vector_deinit(&filter->ignore);
	vector_deinit(&filter->hide);
	vector_deinit(&filter->symbols);
	vector_deinit(&filter->objects);
	vector_deinit(&filter->conditions);
	vector_deinit(&filter->code_conditions);
}

bool filter_is_active(const struct filter *filter)
{
	return filter_is_by_origin(filter) || filter_is_by_code(filter);
}

bool filter_is_by_code(const struct filter *filter)
{
	return filter && (filter->focus.count || filter->ignore.count || filter->symbols.count ||
			  filter->objects.count || filter->code_conditions.count);
}

bool filter_needs_stacks(const struct filter *filter)
{
	return filter &&
	       (filter->focus.count || filter->ignore.count || filter_hides_frames(filter));
}

struct filter filter_without_code(const struct filter *filter)
{
	struct filter rest = *filter;
	rest.focus = rest.ignore = rest.hide = rest.symbols = rest.objects = (string_vector){ 0 };
	rest.own_code = false;
	rest.code_conditions = (condition_vector){ 0 };
	return rest;
}

struct filter filter_without_shorthands(const struct filter *filter)
{
	struct filter rest = *filter;
	rest.pids = rest.tids = rest.cpus = (id_ranges){ 0 };
	rest.comms = rest.regions = (string_vector){ 0 };
	return rest;
}

static void add_test(struct filter *filter, struct field_test test)
{
	struct field_test *last = &filter->tests[filter->test_count++];
	*last = test;
	if (!field_is_of_origin(replay_description(filter->replay), test.field))
		return;
	*last = filter->tests[filter->origin_tests];
	filter->tests[filter->origin_tests++] = test;
}

bool filter_narrow_span(struct filter *filter, const struct condition *condition)
{
	if (condition->problem || field_named(NULL, condition->field) != FIELD_TIME)
		return false;
	__int128 ns = 0;
	AUTO_DESTROY(error) *error = condition_number(condition, FIELD_TYPE_DURATION, &ns);
	unsigned side = condition->relation & RELATION_UNEQUAL;
	/* The span is half-open. */
	ns += (side == RELATION_LESS) == !!(condition->relation & RELATION_EQUAL);
	if (error || ns < (side == RELATION_LESS) || ns > INT64_MAX || filter->from_counts_back ||
	    filter->to_counts_back)
		return false;
	if (side == RELATION_GREATER)
		filter->from_ns = MAX(filter->from_ns, (uint64_t)ns);
	if (side == RELATION_LESS)
		filter->to_ns = MIN(filter->to_ns ?: UINT64_MAX, (uint64_t)ns);
	return side == RELATION_GREATER || side == RELATION_LESS;
}

static void make_tests(struct filter *filter)
{
	const struct field_test shorthands[SHORTHANDS] = {
		{ FIELD_PID, RELATION_EQUAL, .ranges = filter->pids },
		{ FIELD_TID, RELATION_EQUAL, .ranges = filter->tids },
		{ FIELD_CPU, RELATION_EQUAL, .ranges = filter->cpus },
		{ FIELD_COMM, RELATION_EQUAL, filter->comms },
		{ FIELD_REGION, RELATION_EQUAL, filter->regions },
	};
	filter->origin_tests = filter->test_count = 0;
	for (size_t i = 0; i < SHORTHANDS; i++)
		if (shorthands[i].ranges.count || shorthands[i].texts.count)
			add_test(filter, shorthands[i]);
	vector_for_each(condition, &filter->conditions) {
		struct field_test test;
		AUTO_DESTROY(error) *error = condition_bind(
			condition, replay_description(filter->replay), filter->calls, &test);
		if (!error && !filter_narrow_span(filter, condition))
			add_test(filter, test);
	}
}

struct error *filter_check(const struct filter *filter, const struct description *description)
{
	struct field_test test;
	vector_for_each(condition, &filter->conditions)
		TRY(condition_bind(condition, description,
				   condition_call_kind(condition, description, filter)
					   ?: filter->calls,
				   &test));
	vector_for_each(condition, &filter->code_conditions)
		TRY(condition_bind(condition, description, filter->calls, &test));
	return NULL;
}

struct filter filter_settle(const struct filter *filter, const struct replay *replay)
{
	uint64_t length_ns = replay_length_ns(replay);
	struct filter settled = filter ? *filter : (struct filter){ 0 };
	if (settled.from_counts_back)
		settled.from_ns = subtract_or_zero(length_ns, settled.from_ns);
	if (settled.to_counts_back)
		settled.to_ns = MAX(subtract_or_zero(length_ns, settled.to_ns), 1);
	settled.from_counts_back = settled.to_counts_back = false;
	settled.replay = replay;
	make_tests(&settled);
	if (settled.to_ns)
		settled.from_ns = MIN(settled.from_ns, settled.to_ns);
	if (!filter || filter->replay != replay)
		settled.selection = call_selection_for(replay, &settled);
	return settled;
}

/* Either of the last two may be NULL. */
static bool any_names(const string_vector *patterns, const char *symbol,
		      const struct object_record *object)
{
	vector_for_each(pattern, patterns)
		if (names_frame(*pattern, symbol, object))
			return true;
	return false;
}

unsigned filter_judge_frame(const struct filter *filter, const char *symbol,
			    const struct object_record *object)
{
	bool wanted = !filter->symbols.count;
	vector_for_each(pattern, &filter->symbols)
		wanted = wanted || (symbol && names_function_in(*pattern, symbol, object));
	wanted &= !filter->objects.count || any_names(&filter->objects, NULL, object);
	vector_for_each(condition, &filter->code_conditions)
		wanted = wanted && condition_holds_for_code(condition, symbol, object);
	bool hidden = any_names(&filter->hide, symbol, object) ||
		      (filter->own_code && symbol && object && strcmp(symbol, NAME_OF_IDLE) != 0 &&
		       !is_own_code(symbol, object));
	return (wanted ? FRAME_WANTED : 0) |
	       (any_names(&filter->focus, symbol, object) ? FRAME_FOCUSED : 0) |
	       (any_names(&filter->ignore, symbol, object) ? FRAME_IGNORED : 0) |
	       (hidden ? FRAME_HIDDEN : 0);
}

bool filter_is_by_origin(const struct filter *filter)
{
	return filter && (filter->from_ns || filter->to_ns || filter->pids.count ||
			  filter->tids.count || filter->cpus.count || filter->comms.count ||
			  filter->regions.count || filter->conditions.count || filter->slow.typed ||
			  filter->during.count || filter->selection);
}

bool filter_is_by_task(const struct filter *filter)
{
	struct filter timeless = filter ? *filter : (struct filter){ 0 };
	timeless.from_ns = timeless.to_ns = 0;
	return filter_is_by_origin(&timeless);
}

bool filter_accepts_origin(const struct filter *filter, const struct origin *origin)
{
	for (size_t i = 0; filter && i < filter->origin_tests; i++)
		if (!field_test_passes(
			    &filter->tests[i],
			    &(struct subject){ (struct replay *)filter->replay, .origin = origin }))
			return false;
	return true;
}

bool filter_accepts_row(const struct filter *filter, const struct block *block, size_t index)
{
	if (filter->origin_tests == filter->test_count)
		return true;
	struct subject subject = subject_of_row(filter->replay, block, &block->rows.items[index],
						block_counts(block, index));
	for (size_t i = filter->origin_tests; i < filter->test_count; i++)
		if (!field_test_passes(&filter->tests[i], &subject))
			return false;
	return true;
}

bool filter_accepts_time(const struct filter *filter, uint64_t elapsed_ns)
{
	return !filter ||
	       (elapsed_ns >= filter->from_ns && (!filter->to_ns || elapsed_ns < filter->to_ns));
}

void clip_row(struct row *row, bool lacks_beginning, uint64_t end_ns)
{
	row->clipped |= (lacks_beginning ? WAIT_BEGAN_EARLIER : 0) |
			(end_ns < row->time_ns ? WAIT_GOES_ON | ROW_CONTINUES : 0);
	row->time_ns = end_ns;
}

static bool clip_wait(const struct filter *filter, uint64_t start_ns, struct row *row,
		      uint64_t *length_ns)
{
	uint64_t end_ns = subtract_or_zero(row->time_ns, start_ns);
	uint64_t from_ns = MAX(subtract_or_zero(end_ns, *length_ns), filter->from_ns);
	uint64_t to_ns = MIN(end_ns, filter->to_ns ?: UINT64_MAX);
	if (from_ns >= to_ns)
		return !*length_ns && filter_accepts_time(filter, end_ns);
	clip_row(row, end_ns - from_ns < *length_ns, start_ns + to_ns);
	*length_ns = to_ns - from_ns;
	return true;
}

void filter_block(const struct filter *filter, const struct description *description,
		  struct block *block)
{
	uint64_t start_ns = description->start_ns;
	bool holds_waits = !block->holds_calls && event_is_duration(description, block->event);
	bool clips = holds_waits && (filter->from_ns || filter->to_ns || description->is_part);
	if (!filter_is_by_origin(filter) && !clips)
		return;
	/* What is held when the span begins counts as gained then, so a sum is the level at its
	 * end. */
	if (!block->holds_calls &&
	    event_kind(&description->events.items[block->event]) == EVENT_KIND_SIGNED)
		vector_for_each(row, &block->rows)
			row->time_ns = MAX(row->time_ns, start_ns + filter->from_ns);
	AUTO_FREE bool *accepted = xcalloc(block->origins.count, sizeof(*accepted));
	for (size_t i = 0; i < block->origins.count; i++)
		accepted[i] = filter_accepts_origin(filter, &block->origins.items[i]);
	size_t kept = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct row *row = &block->rows.items[i];
		if (!accepted[row->origin] || !filter_accepts_row(filter, block, i) ||
		    (filter->selection && !holds_waits &&
		     !call_selection_accepts(filter, block, i)) ||
		    !(clips ? clip_wait(filter, start_ns, row, block_counts(block, i))
			    : filter_accepts_time(filter,
						  subtract_or_zero(row->time_ns, start_ns))))
			continue;
		block_keep_row(block, i, kept++, *row);
	}
	block_keep_rows(block, kept);
	if (filter->selection && holds_waits)
		call_selection_cut_waits(filter, block);
}

bool filter_tests_field(const struct filter *filter, enum field field)
{
	for (size_t i = 0; filter && i < filter->conditions.count; i++)
		if (field_named(NULL, filter->conditions.items[i].field) == field)
			return true;
	return false;
}
