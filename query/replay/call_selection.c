#include "query/replay/call_selection.h"

#include "base/output.h"
#include "format/schema.h"
#include "query/replay/internal.h"
#include "query/replay/pattern.h"

#include <inttypes.h>

enum {
	/*
	 * Idle threads times calls can be billions. Past these, neighbouring pieces join. A reader
	 * that goes by time holds the pieces of all blocks at once.
	 */
	BLOCK_PIECES_MAX = 1 << 20,
	ALL_PIECES_MAX = 2 << 20,
	PIECES_FOR_EACH_WAIT_MIN = 4,
};

void call_selection_destroy(struct call_selection *selection)
{
	if (!selection)
		return;
	free(selection->question);
	error_destroy(selection->error);
	span_sets_deinit(&selection->sets);
	vector_deinit(&selection->choosing_paths);
	vector_deinit(&selection->cutting_paths);
	string_table_deinit(&selection->names);
	vector_deinit(&selection->bounds_ns);
	free(selection);
}

static bool is_declared(const struct description *description, const struct condition *condition)
{
	enum field field = field_named(description, condition->field);
	return field != NO_FIELD && field >= FIELDS_BUILT_IN &&
	       !field_is_of_origin(description, field);
}

const char *condition_call_kind(const struct condition *condition,
				const struct description *description, const struct filter *filter)
{
	enum field field = field_named(description, condition->field);
	if (!is_declared(description, condition) ||
	    !field_obstacle(description, field, filter->calls))
		return NULL;
	/* A region does not run inside a system call. */
	vector_for_each(kind, &description->call_kinds)
		if (!field_obstacle(description, field, kind->name) &&
		    (!filter->calls || !strcmp(kind->name, REGION_CALLS)))
			return kind->name;
	return NULL;
}

static bool is_exact(const struct subject *call)
{
	return call->row->kind != READOUT_GAP;
}

static uint64_t length_of(const struct subject *call)
{
	return call->counts[call->block->width - 1];
}

static struct call_span span_of(const struct subject *call)
{
	return (struct call_span){ call->origin->tid,
				   subtract_or_zero(call->row->time_ns, length_of(call)),
				   call->row->time_ns };
}

static const char *name_of(const struct subject *call, const char *kind)
{
	/* The field that names a call is called as its kind is. */
	enum field field = strcmp(kind, REGION_CALLS)
				   ? field_named(replay_description(call->replay), kind)
				   : FIELD_REGION;
	struct value name = field == NO_FIELD ? NULL_VALUE : field_value(call, field);
	return name.type == VALUE_TEXT ? name.text : "";
}

/* One reading of the calls of a kind. */
struct call_walk {
	const struct replay *replay;
	const struct filter *filter;
	const char *kind;
	const string_vector *patterns; /* for their own names; NULL or none for all */
	span_sets within; /* a call must have some part in these; it is not owned */
	condition_vector conditions; /* on the calls' own fields */
	void (*visit)(struct call_walk *walk, const struct subject *call);
	struct call_selection *selection;
	struct span_set *set; /* that is being filled */
	void *context;
};

static bool is_wanted(const struct call_walk *walk, const struct subject *call)
{
	bool is_named = !walk->patterns || !walk->patterns->count;
	for (size_t i = 0; !is_named && i < walk->patterns->count; i++)
		is_named = names_frame(walk->patterns->items[i], name_of(call, walk->kind), NULL);
	struct call_span rest = span_of(call);
	return is_named && (!walk->within.count || !is_exact(call) ||
			    take_selected_pieces(&walk->within, &rest, 1).count);
}

static struct error *walk_calls(struct call_walk *walk)
{
	AUTO_DESTROY(block_reader) *reader =
		block_reader_create(walk->replay, &(struct filter){ .conditions = walk->conditions,
								    .calls = walk->kind });
	CLEANUP(block_deinit) struct block block = { 0 };
	for (size_t i = 0; i < replay_call_block_count(walk->replay); i++) {
		TRY(block_reader_read_calls(reader, i, &block));
		for (size_t row = 0; row < block.rows.count; row++) {
			struct subject call =
				subject_of_row(walk->replay, &block, &block.rows.items[row],
					       block_counts(&block, row));
			if (is_wanted(walk, &call))
				walk->visit(walk, &call);
		}
	}
	return NULL;
}

static void add_span(struct call_walk *walk, const struct subject *call)
{
	walk->selection->inexact_calls += !is_exact(call);
	span_set_add(walk->set, span_of(call));
}

static struct error *add_set(struct call_walk walk, struct span_set empty)
{
	empty.is_of_regions = !strcmp(walk.kind, REGION_CALLS);
	walk.set = &empty;
	struct error *error = walk_calls(&walk);
	span_set_seal(&empty);
	vector_push(&walk.selection->sets, empty);
	return error;
}

static void add_span_by_test(struct call_walk *walk, const struct subject *call)
{
	if (field_test_passes(walk->context, call) != walk->set->is_inverted)
		add_span(walk, call);
}

/*
 * Outside its calls a field is unknown. So a condition that an unknown value passes selects all but
 * the calls that fail it, and == and != add up to the whole.
 */
static struct error *add_condition(struct call_walk walk, const struct condition *condition)
{
	struct field_test test;
	TRY(condition_bind(condition, replay_description(walk.replay), walk.kind, &test));
	walk.visit = add_span_by_test;
	walk.context = &test;
	return add_set(walk, (struct span_set){ .is_inverted = field_test_passes_unknown(&test) });
}

typedef VECTOR(u64_vector) length_lists;

static void length_lists_deinit(length_lists *lists)
{
	vector_for_each(list, lists)
		vector_deinit(list);
	vector_deinit(lists);
}

static void note_length(struct call_walk *walk, const struct subject *call)
{
	length_lists *lists = walk->context;
	if (!is_exact(call))
		return;
	uint32_t name = string_table_add(&walk->selection->names, name_of(call, walk->kind));
	vector_resize(lists, walk->selection->names.strings.count);
	vector_push(&lists->items[name], length_of(call));
}

static int compare_lengths(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* As in the table of calls, but of too few for the percentile, the slowest is still above it. */
static struct error *find_bounds(struct call_walk walk)
{
	CLEANUP(length_lists_deinit) length_lists lists = { 0 };
	walk.visit = note_length;
	walk.context = &lists;
	TRY(walk_calls(&walk));
	vector_for_each(list, &lists) {
		vector_sort(list, compare_lengths);
		uint64_t above = MAX(list->count * walk.filter->slow.top_ppm / MILLION, 1);
		vector_push(&walk.selection->bounds_ns,
			    above < list->count ? list->items[list->count - above - 1] : 0);
	}
	return NULL;
}

static bool is_within_times(const struct filter *filter, const struct subject *call)
{
	return filter_accepts_time(filter, subtract_or_zero(call->elapsed_ns, length_of(call))) &&
	       filter_accepts_time(filter, call->elapsed_ns);
}

static bool has_wanted_length(const struct call_selection *selection, const struct filter *filter,
			      const struct subject *call)
{
	if (filter->slow.takes_whole_calls && !is_within_times(filter, call))
		return false;
	uint64_t bound_ns = filter->slow.bound_ns;
	if (filter->slow.top_ppm) {
		const uint32_t *name =
			string_table_find(&selection->names, name_of(call, selection->slow_kind));
		bound_ns = name ? selection->bounds_ns.items[*name] : UINT64_MAX;
	}
	return is_exact(call) && (filter->slow.takes_the_rest
					  ? length_of(call) <= bound_ns && !call->row->is_recursive
					  : length_of(call) > bound_ns);
}

static void add_span_by_length(struct call_walk *walk, const struct subject *call)
{
	if (!is_exact(call) || has_wanted_length(walk->selection, walk->filter, call))
		add_span(walk, call);
}

/* Then --slower-than judges the calls of those regions, whatever the rows are. */
static bool names_regions(const struct filter *filter)
{
	return filter->regions.count || filter->during.count;
}

static struct error *choose_slow_kind(const struct replay *replay, const struct filter *filter,
				      const char **kind)
{
	const struct description *description = replay_description(replay);
	*kind = names_regions(filter) ? REGION_CALLS : filter->calls;
	vector_for_each(condition, &filter->conditions)
		*kind = *kind ?: condition_call_kind(condition, description, filter);
	if (!*kind && description->call_kinds.count > 1)
		return error_usage("--slower-than: %s has several kinds of call; choose with "
				   "--region NAME or --syscalls",
				   replay_path(replay));
	*kind = *kind
			?: description->call_kinds.count ? description->call_kinds.items->name
							 : REGION_CALLS;
	return replay_expect_calls(replay, *kind);
}

/* Where the calls are the rows, a percentile is of those that pass the conditions. */
static struct error *find_bounds_of_rows(struct call_walk walk)
{
	AUTO_VECTOR condition_vector own = { 0 };
	const struct description *description = replay_description(walk.replay);
	vector_for_each(condition, &walk.filter->conditions)
		if (is_declared(description, condition))
			vector_push(&own, *condition);
	walk.conditions = own;
	walk.within.count = 0;
	return find_bounds(walk);
}

/* With no --region, the conditions on regions choose the calls of --during, and bind no thread. */
static bool chooses_during(const struct filter *filter, const char *kind)
{
	return filter->during.count && !filter->regions.count && !strcmp(kind, REGION_CALLS);
}

static struct error *add_conditions(struct call_walk walk, bool for_during)
{
	vector_for_each(condition, &walk.filter->conditions) {
		walk.kind = condition_call_kind(condition, replay_description(walk.replay),
						walk.filter);
		if (walk.kind && chooses_during(walk.filter, walk.kind) == for_during)
			TRY(add_condition(walk, condition));
	}
	return NULL;
}

static struct error *add_during(struct call_walk walk, bool judges_lengths)
{
	struct call_selection *selection = walk.selection;
	CLEANUP(span_sets_deinit) span_sets choosing = { 0 };
	span_sets others = selection->sets;
	selection->sets = choosing;
	struct error *error = add_conditions(walk, true);
	walk.within = choosing = selection->sets;
	selection->sets = others;
	TRY(error);
	walk.kind = REGION_CALLS;
	walk.patterns = &walk.filter->during;
	if (judges_lengths && walk.filter->slow.top_ppm)
		TRY(find_bounds(walk));
	walk.visit = judges_lengths ? add_span_by_length : add_span;
	return add_set(walk, (struct span_set){ .is_for_all_threads = true });
}

static struct error *add_slow_calls(struct call_walk walk)
{
	struct call_selection *selection = walk.selection;
	walk.kind = selection->slow_kind;
	walk.patterns = &walk.filter->regions;
	walk.within = selection->sets;
	if (walk.filter->slow.top_ppm)
		TRY(selection->judges_rows ? find_bounds_of_rows(walk) : find_bounds(walk));
	walk.visit = add_span_by_length;
	return selection->judges_rows ? NULL : add_set(walk, (struct span_set){ 0 });
}

static struct error *select_calls(const struct replay *replay, const struct filter *filter,
				  struct call_selection *selection)
{
	struct call_walk walk = { replay, filter, .selection = selection };
	if (filter->slow.typed)
		TRY(choose_slow_kind(replay, filter, &selection->slow_kind));
	selection->judges_rows = filter->slow.typed && filter->calls && !names_regions(filter);
	bool judges_during = selection->slow_kind && chooses_during(filter, selection->slow_kind);
	TRY(add_conditions(walk, false));
	if (selection->slow_kind && !judges_during)
		TRY(add_slow_calls(walk));
	if (filter->during.count)
		TRY(add_during(walk, judges_during));
	if (replay_is_live(replay) && (selection->sets.count || filter->slow.top_ppm))
		return error_usage("selecting by calls needs the whole recording, and this one is "
				   "still arriving; record to a file first");
	return NULL;
}

static void spell_texts(struct output *text, const string_vector *texts)
{
	vector_for_each(each, texts)
		output_printf(text, "%zu:%s", strlen(*each), *each);
	output_char(text, ';');
}

const struct call_selection *call_selection_for(const struct replay *replay,
						const struct filter *filter)
{
	bool is_by_calls = filter->slow.typed || filter->during.count;
	AUTO_VECTOR string_vector texts = { 0 };
	vector_for_each(condition, &filter->conditions) {
		is_by_calls |= !!condition_call_kind(condition, &replay->description, filter);
		vector_push(&texts, condition->typed);
	}
	if (!is_by_calls)
		return NULL;
	CLEANUP(output_deinit) struct output question;
	output_init(&question, OUTPUT_TO_MEMORY, NULL);
	vector_push(&texts, filter->calls ?: "");
	vector_push(&texts, filter->slow.typed ?: "");
	vector_push(&texts, filter->slow.takes_the_rest ? "rest" : "");
	spell_texts(&question, &texts);
	spell_texts(&question, &filter->regions);
	spell_texts(&question, &filter->during);
	if (filter->slow.takes_whole_calls)
		output_printf(&question, "%" PRIu64 "-%" PRIu64, filter->from_ns, filter->to_ns);
	vector_for_each(known, &replay->call_selections)
		if (!strcmp((*known)->question, output_text(&question)))
			return *known;
	struct call_selection *selection = xcalloc(1, sizeof(*selection));
	/* It only fills a cache. */
	vector_push(&((struct replay *)replay)->call_selections, selection);
	selection->question = xstrdup(output_text(&question));
	selection->error = select_calls(replay, filter, selection);
	for (size_t i = 0; i < replay_block_count(replay); i++)
		selection->wait_blocks += event_is_duration(replay_description(replay),
							    replay_block_info(replay, i)->event);
	if (selection->error) {
		selection->judges_rows = false;
		vector_push(&selection->sets, (struct span_set){ 0 });
	}
	vector_for_each(set, &selection->sets)
		vector_push(set->is_of_regions && !set->is_for_all_threads
				    ? &selection->choosing_paths
				    : &selection->cutting_paths,
			    *set);
	return selection;
}

bool call_selection_accepts(const struct filter *filter, const struct block *block, size_t index)
{
	const struct call_selection *selection = filter->selection;
	struct subject row = subject_of_row(filter->replay, block, &block->rows.items[index],
					    block_counts(block, index));
	if (block->holds_calls && selection->judges_rows &&
	    !has_wanted_length(selection, filter, &row))
		return false;
	/* A call goes by its last instant, which lies within its own span. */
	return stretch_around(&selection->sets, row.origin->tid,
			      subtract_or_zero(row.row->time_ns, block->holds_calls))
		.is_selected;
}

static struct call_span span_of_wait(const struct block *block, size_t index)
{
	const struct row *row = &block->rows.items[index];
	return (struct call_span){ block->origins.items[row->origin].tid,
				   subtract_or_zero(row->time_ns, *block_counts(block, index)),
				   row->time_ns };
}

/* Adds the selected pieces of `rest`, a part of that wait, with up to `most` in one row. */
static void add_pieces(const span_sets *sets, const struct block *block, size_t index,
		       struct call_span rest, uint64_t most, struct block *cut)
{
	uint64_t from_ns = span_of_wait(block, index).from_ns;
	for (struct pieces pieces; (pieces = take_selected_pieces(sets, &rest, most)).count;) {
		vector_push(&cut->rows, block->rows.items[index]);
		vector_push(&cut->counts, pieces.length_ns);
		clip_row(vector_last(&cut->rows), pieces.last_from_ns > from_ns, pieces.to_ns);
		vector_last(&cut->rows)->clipped |= pieces.count > 1 ? WAIT_IS_JOINED : 0;
	}
}

/* A wait with no more than its share of the rows keeps them all, and any keeps its longest. */
static void join_pieces(const span_sets *sets, const struct block *block, uint64_t count,
			uint64_t budget, struct block *cut)
{
	uint64_t share = 1 + budget / block->rows.count;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct call_span whole = span_of_wait(block, i), rest = whole;
		struct pieces all = take_selected_pieces(sets, &rest, UINT64_MAX);
		const uint64_t bounds_ns[] = { whole.from_ns, all.longest_from_ns,
					       all.longest_to_ns, whole.to_ns };
		uint64_t most = 1 + MIN(count / budget, all.count / share);
		for (size_t at = 1; all.count && at < ARRAY_SIZE(bounds_ns); at++)
			add_pieces(
				sets, block, i,
				(struct call_span){ whole.tid, bounds_ns[at - 1], bounds_ns[at] },
				most, cut);
	}
}

void call_selection_cut_waits(const struct filter *filter, struct block *block)
{
	const struct critical_path *path = replay_critical_path(filter->replay);
	const span_sets *sets = path && path->event == block->event
					? &filter->selection->cutting_paths
					: &filter->selection->sets;
	uint64_t count = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct call_span rest = span_of_wait(block, i);
		count += take_selected_pieces(sets, &rest, UINT64_MAX).count;
	}
	CLEANUP(block_deinit) struct block cut = { 0 };
	uint64_t share = ALL_PIECES_MAX / (filter->selection->wait_blocks ?: 1);
	uint64_t budget = MAX(MIN(share, (uint64_t)BLOCK_PIECES_MAX),
			      PIECES_FOR_EACH_WAIT_MIN * (uint64_t)block->rows.count);
	if (count > budget) {
		join_pieces(sets, block, count, budget, &cut);
		((struct call_selection *)filter->selection)->has_joined_pieces = true;
	}
	for (size_t i = 0; count <= budget && i < block->rows.count; i++)
		add_pieces(sets, block, i, span_of_wait(block, i), 1, &cut);
	block_keep_rows(block, 0);
	vector_append(&block->rows, cut.rows.items, cut.rows.count);
	vector_append(&block->counts, cut.counts.items, cut.counts.count);
}

struct call_visitor {
	void (*visit)(void *context, const struct subject *call);
	void *context;
};

static void pass_on_if_selected(struct call_walk *walk, const struct subject *call)
{
	const struct call_visitor *visitor = walk->context;
	if (!call->row->is_recursive &&
	    has_wanted_length(walk->filter->selection, walk->filter, call))
		visitor->visit(visitor->context, call);
}

struct error *visit_selected_calls(const struct filter *filter,
				   void (*visit)(void *context, const struct subject *call),
				   void *context)
{
	const struct call_selection *selection = filter->selection;
	return walk_calls(
		&(struct call_walk){ filter->replay, filter, selection->slow_kind, &filter->regions,
				     selection->sets, .visit = pass_on_if_selected,
				     .context = &(struct call_visitor){ visit, context } });
}
