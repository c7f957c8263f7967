#include "report/html/slicer.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "report/html/nodes.h"
#include "report/html/second_reading.h"
#include "report/tables/command_line.h"

enum {
	/* With fewer, the beat of period against slice would look like a change in the program. */
	SAMPLES_PER_SLICE = 8,
	/* A short recording gets about as many all the same. */
	SLICES_WANTED = 100,
	WORD_BITS = 64,
};

/* The slices in which a stream has a readout. */
struct presence {
	uint64_t bits[SLICES_MAX / WORD_BITS + 1];
};

/* A gap whose counts built up at some time since its stream's previous readout. */
struct long_gap {
	uint32_t presence, slice;
	uint8_t cause;
};

struct slicer {
	struct cube *cube;
	struct profile *profile; /* the table's, which keeps the texts */
	struct second_reading *second;
	uint32_t recordings;
	/* For the recording at hand. */
	u32_vector series_by_event; /* from 1; 0 until it is met */
	u32_vector table_leaves; /* of its sums, in the order of their visits */
	size_t visits; /* for the tree */
	struct map presence_by_stream;
	VECTOR(struct presence) presences;
	VECTOR(struct long_gap) long_gaps;
};

static void slicer_deinit(struct slicer *slicer)
{
	vector_deinit(&slicer->series_by_event);
	vector_deinit(&slicer->table_leaves);
	map_deinit(&slicer->presence_by_stream);
	vector_deinit(&slicer->presences);
	vector_deinit(&slicer->long_gaps);
}

static uint32_t number_series(struct slicer *slicer, const struct placed_sum *sum)
{
	uint32_t *series = &slicer->series_by_event.items[sum->sampler];
	if (!*series)
		*series = 1 + string_table_add_bytes(&slicer->cube->series, sum->events,
						     sum->event_count * sizeof(*sum->events));
	return *series - 1;
}

static void note_presence(struct slicer *slicer, const struct event *leader,
			  const struct placed_sum *sum, uint32_t slice)
{
	uint64_t stream = sum->origin->stream;
	uint32_t presence = *map_insert(&slicer->presence_by_stream, stream, sum->sampler,
					(uint32_t)slicer->presences.count);
	vector_resize(&slicer->presences, slicer->presence_by_stream.count);
	slicer->presences.items[presence].bits[slice / WORD_BITS] |= 1ULL << slice % WORD_BITS;
	if (sum->kind != READOUT_GAP)
		return;
	slicer->cube->gap_causes[slice] |= 1 << sum->cause;
	/* A clock tells how long its gap was. A short one must not hide the sleep before it. */
	bool is_short = leader->flags & EVENT_CLOCK && *sum->counts < slicer->cube->step_ns;
	if (stream && !is_short)
		vector_push(&slicer->long_gaps, (struct long_gap){ presence, slice, sum->cause });
}

static void mark_long_gaps(const struct slicer *slicer)
{
	vector_for_each(gap, &slicer->long_gaps) {
		const uint64_t *bits = slicer->presences.items[gap->presence].bits;
		for (uint32_t slice = gap->slice;
		     slice-- && !(bits[slice / WORD_BITS] >> slice % WORD_BITS & 1);)
			slicer->cube->gap_causes[slice] |= 1 << gap->cause;
	}
}

static void visit_for_table(void *context, const struct source *source,
			    const struct placed_sum *sum)
{
	(void)source;
	vector_push(&((struct slicer *)context)->table_leaves, sum->leaf);
}

/* Until the tree is made, a cell's node is its leaf. */
static void visit_for_tree(void *context, const struct source *source, const struct placed_sum *sum)
{
	struct slicer *slicer = context;
	struct cube *cube = slicer->cube;
	const struct description *description = source->account->description;
	struct cell cell = {
		.slice = (uint16_t)MIN(sum->slice * source->slice_ns / cube->step_ns,
				       cube_slices(cube) - 1),
		.node = sum->leaf,
		.series = number_series(slicer, sum),
		.leaf = slicer->table_leaves.items[slicer->visits++],
		.facet = facet_of_sum(&cube->facets, sum),
		.code = cell_code(sum),
	};
	uint64_t counts[GROUP_EVENTS_MAX];
	for (uint32_t i = 0; i < sum->event_count; i++)
		counts[i] = sum->counts[sum->events[i].column];
	if (!sum->left_out)
		cube_add(cube, cell, sum->readouts, counts);
	if (event_leads(description, sum->sampler) && !event_is_duration(description, sum->sampler))
		note_presence(slicer, &description->events.items[sum->sampler], sum, cell.slice);
}

/* Whether it goes on sampling for as long as anything runs. */
static bool tracks_time(const struct event *event)
{
	return event->flags & EVENT_CLOCK || (!(event->flags & EVENT_USER_ONLY) &&
					      (spelling_starts_with(event->name, "cycles") ||
					       spelling_starts_with(event->name, "instructions")));
}

static void choose_slices(struct cube *cube, const struct source *source)
{
	/* The end itself is a readout's time, and the span is half-open. */
	uint64_t end_ns = MIN(replay_length_ns(source->replay) + 1, cube->to_ns ?: UINT64_MAX);
	uint64_t span_ns = subtract_or_zero(end_ns, cube->from_ns);
	uint64_t samples = MAX(source->account->events.items[0].samples, 1);
	const struct event *first = source->account->description->events.items;
	uint64_t period_ns =
		first->flags & EVENT_CLOCK ? MIN(event_fixed_period(first), span_ns) : 0;
	uint64_t sparse_ns = MIN(span_ns / samples, span_ns / SLICES_WANTED / SAMPLES_PER_SLICE);
	cube_extend(cube, end_ns, MAX(sparse_ns * SAMPLES_PER_SLICE, period_ns));
}

/* A slice is off if its middle is, in every recording. */
static void mark_off_time(struct cube *cube, const struct source *source, bool is_first)
{
	const struct recording_status *recording_status = replay_status(source->replay);
	size_t next = 0;
	for (uint32_t slice = 0; slice < cube_slices(cube); slice++) {
		uint64_t middle_ns = source->account->description->start_ns + cube->from_ns +
				     slice * cube->step_ns + cube->step_ns / 2;
		while (next < recording_status->off_spans.count &&
		       recording_status->off_spans.items[next].to_ns <= middle_ns)
			next++;
		cube->off[slice] = (is_first || cube->off[slice]) &&
				   next < recording_status->off_spans.count &&
				   recording_status->off_spans.items[next].from_ns <= middle_ns;
	}
}

static void spell_command(struct cube *cube, struct query query, const struct profile *profile)
{
	struct filter rest = *query.filter;
	rest.from_ns = rest.to_ns = rest.tids.count = 0;
	CLEANUP(output_deinit) struct output tids;
	output_init(&tids, OUTPUT_TO_MEMORY, NULL);
	output_id_ranges(&tids, &query.filter->tids);
	cube->tids = xstrdup(output_text(&tids));
	query.filter = &rest;
	cube->command = command_for(&query, profile, NULL);
	query.sort = SORT_BY_FUNCTION;
	query.view = (struct view){ 0 };
	cube->plain_command = command_for(&query, profile, NULL);
}

static struct error *begin_recording(void *context, const struct source *source)
{
	struct slicer *slicer = context;
	struct cube *cube = slicer->cube;
	const struct description *description = source->account->description;
	const struct filter *filter = source->filter;
	if (slicer->recordings &&
	    (filter->from_ns != cube->from_ns || filter->to_ns != cube->to_ns))
		return error_usage("a page has one timeline, so for several recordings, give "
				   "--time from their start");
	mark_long_gaps(slicer);
	slicer_deinit(slicer);
	*slicer = (struct slicer){ cube, slicer->profile, slicer->second, slicer->recordings + 1 };
	cube->from_ns = filter->from_ns;
	cube->to_ns = filter->to_ns;
	cube->some_tasks = filter_is_by_task(filter);
	cube->has_stacks |= description->call_graph != CALL_GRAPH_NONE;
	cube->leaders_track_time = tracks_time(description->events.items) &&
				   (slicer->recordings == 1 || cube->leaders_track_time);
	choose_slices(cube, source);
	mark_off_time(cube, source, slicer->recordings == 1);
	vector_resize(&slicer->series_by_event, description->events.count);
	facets_meet(&cube->facets, source);
	const struct critical_path *path = replay_critical_path(source->replay);
	cube->has_path |= path != NULL;
	cube->has_whole_path |= path && !path->busiest_tid;
	size_t expected = slicer->second->paths->count;
	/* What is left to do has one thread. */
	if (slicer->recordings == expected)
		second_reading_start(slicer->second, description->events.count);
	return spans_gather(&cube->spans,
			    &(struct span_source){ source, slicer->profile, &cube->facets,
						   slicer->recordings - 1, expected });
}

static bool visits_by(void *context, const struct replay *replay, enum field field)
{
	return facets_choose(&((struct slicer *)context)->cube->facets, replay, field);
}

struct error *slice_dataset(struct dataset *dataset, const string_vector *paths,
			    const struct query *query, struct profile *profile, struct cube *cube)
{
	if (sort_has(&query->sort, FIELD_TIME))
		return error_usage("--sort time: the page has a timeline in its place");
	CLEANUP(second_reading_deinit) struct second_reading second = { paths, query, cube };
	CLEANUP(slicer_deinit) struct slicer slicer = { cube, profile, &second };
	frame_tree_init(&cube->tree);
	cube->facets.sort = &query->sort;
	cube->facets.has_files = paths->count > 1;
	struct query queries[] = { *query, *query };
	queries[0].view = (struct view){ .inlined = query->view.inlined,
					 .least_share = query->view.least_share,
					 .limit = query->view.limit };
	queries[0].examine = begin_recording;
	queries[0].visit = visit_for_table;
	queries[0].visited_slices = SLICES_MAX;
	queries[0].visits_by = visits_by;
	queries[0].ranks_waits = true;
	queries[1].sort = (struct sort){ { FIELD_COMM, FIELD_SYMBOL, FIELD_OBJECT }, 3 };
	queries[1].view.tree = queries[1].view.lists_stacks = true;
	queries[1].view.children = false;
	queries[1].view.least_share = 0;
	queries[1].view.limit = 0;
	queries[1].metrics = NULL;
	queries[1].visit = visit_for_tree;
	queries[0].context = queries[1].context = &slicer;

	CLEANUP(profile_deinit) struct profile tree = { 0 };
	TRY(dataset_ask_together(dataset, queries, (struct profile *[]){ profile, &tree }, 2));
	mark_long_gaps(&slicer);
	AUTO_FREE uint32_t *node_by_leaf = nodes_add(cube, &tree, profile);
	cube_finish(cube, node_by_leaf);
	spell_command(cube, queries[0], profile);
	return second_reading_finish(&second);
}
