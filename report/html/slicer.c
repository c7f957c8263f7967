#include "report/html/slicer.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "report/html/lines.h"
#include "report/html/nodes.h"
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
	uint32_t recordings;
	/* For the recording at hand. */
	u32_vector series_by_event; /* from 1; 0 until it is met */
	u32_vector table_leaves; /* of its sums, in the order of their visits */
	size_t visits; /* for the tree */
	struct map presence_by_stream;
	VECTOR(struct presence) presences;
	VECTOR(struct long_gap) long_gaps;
	uint16_t named_at[THREADS_MAX]; /* a slice */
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

static uint16_t number_thread(struct cube *cube, const struct origin *origin)
{
	if (origin->tid == UNKNOWN_ID)
		return 0;
	uint32_t next = cube->threads.count < THREADS_MAX ? (uint32_t)cube->threads.count : 0;
	uint32_t thread = *map_insert(&cube->thread_by_tid, (uint32_t)origin->tid, 0, next);
	if (thread == cube->threads.count)
		vector_push(&cube->threads, *origin);
	return (uint16_t)thread;
}

static uint16_t number_region(struct cube *cube, const struct source *source, uint32_t region)
{
	const char *name = region ? replay_region(source->replay, region) : NULL;
	uint32_t number = string_table_add(&cube->regions, name ?: "");
	return (uint16_t)(number < REGION_LANES_MAX ? number : 0);
}

/* Until the tree is made, a cell's node is its leaf. */
static void visit_for_tree(void *context, const struct source *source, const struct placed_sum *sum)
{
	struct slicer *slicer = context;
	struct cube *cube = slicer->cube;
	const struct description *description = source->account->description;
	struct cell cell = {
		.slice = (uint32_t)MIN(sum->slice * source->slice_ns / cube->step_ns,
				       cube_slices(cube) - 1),
		.node = sum->leaf,
		.series = number_series(slicer, sum),
		.leaf = slicer->table_leaves.items[slicer->visits++],
		.thread = number_thread(cube, sum->origin),
		.region = number_region(cube, source, sum->origin->region),
		.kind = sum->kind,
		.cause = sum->cause,
		.has_task = sum->has_task,
	};
	/* A thread goes by its last name, as that of its parent is often its first. */
	struct origin *thread = &cube->threads.items[cell.thread];
	if (cell.thread && *sum->origin->comm && cell.slice >= slicer->named_at[cell.thread]) {
		memcpy(thread->comm, sum->origin->comm, COMM_BYTES);
		slicer->named_at[cell.thread] = (uint16_t)cell.slice;
	}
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
	*slicer = (struct slicer){ cube, slicer->recordings + 1 };
	cube->from_ns = filter->from_ns;
	cube->to_ns = filter->to_ns;
	cube->some_tasks = filter->pids.count || filter->tids.count || filter->cpus.count ||
			   filter->comms.count || filter->conditions.count || filter->selection;
	cube->has_stacks |= description->call_graph != CALL_GRAPH_NONE;
	cube->leaders_track_time = tracks_time(description->events.items) &&
				   (slicer->recordings == 1 || cube->leaders_track_time);
	choose_slices(cube, source);
	mark_off_time(cube, source, slicer->recordings == 1);
	vector_resize(&slicer->series_by_event, description->events.count);
	return NULL;
}

struct error *slice_dataset(struct dataset *dataset, const struct query *query,
			    struct profile *profile, struct cube *cube)
{
	if (sort_has(&query->sort, FIELD_TIME))
		return error_usage("--sort time: the page has a timeline in its place");
	CLEANUP(slicer_deinit) struct slicer slicer = { cube };
	struct query queries[] = { *query, *query };
	queries[0].view = (struct view){ .inlined = query->view.inlined,
					 .least_share = query->view.least_share,
					 .limit = query->view.limit };
	queries[0].examine = begin_recording;
	queries[0].visit = visit_for_table;
	queries[0].visited_slices = SLICES_MAX;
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
	return ask_for_lines(dataset, query, profile, &cube->lines);
}
