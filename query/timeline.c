#include "query/timeline.h"

#include "base/clock.h"
#include "format/schema.h"
#include "query/dataset.h"

enum {
	POINT_STEP_NS = NS_PER_MS,
	GUESSED_PERIOD_NS = NS_PER_MS,
	DETAILS_MAX = ROW_FIELDS_MAX + GROUP_EVENTS_MAX + 2,
};

struct walk {
	struct timeline *timeline;
	const struct timeline_sink *sink;
	const struct description *description;
	uint64_t period_ns;
	struct map thread_by_id, process_by_id, counter_by_event;
	u32_vector wait_frames; /* by event, where the main one is a sum */
	struct timeline_mark mark;
	struct mark_detail details[DETAILS_MAX];
};

static void walk_deinit(struct walk *walk)
{
	map_deinit(&walk->thread_by_id);
	map_deinit(&walk->process_by_id);
	map_deinit(&walk->counter_by_event);
	vector_deinit(&walk->wait_frames);
}

static bool is_time(const struct timeline *timeline, uint32_t event)
{
	const struct profile_event *known = &timeline->profile.events.items[event];
	return !strcmp(known->unit, "ns") && known->scale == 1 && !known->unavailable;
}

static bool makes_pieces(const struct timeline *timeline, uint32_t event)
{
	uint32_t main = timeline->profile.main_event;
	return event == main || (main && timeline->profile.events.items[event].part_of == main);
}

struct error *timeline_open(struct timeline *timeline, const char *path, const struct query *query,
			    bool prefers_time)
{
	TRY(replay_open(path, &timeline->replay));
	timeline->filter = query->filter;
	struct profile *profile = &timeline->profile;
	AUTO_DESTROY(dataset) *dataset = dataset_over(timeline->replay);
	TRY(dataset_ask(
		dataset,
		&(struct query){ query->filter, .event = query->event, .is_for_sharing = true },
		profile));
	for (uint32_t event = 0; prefers_time && !query->event && event < profile->events.count;
	     event++)
		if (!is_time(timeline, profile->main_event) && is_time(timeline, event) &&
		    profile->events.items[event].kind == EVENT_KIND_COUNTER)
			profile->main_event = event;
	timeline->is_timed = is_time(timeline, profile->main_event);
	stack_table_init(&timeline->stacks, timeline->replay);
	return NULL;
}

void timeline_deinit(struct timeline *timeline)
{
	vector_for_each(thread, &timeline->threads)
		lane_deinit(&thread->lane);
	vector_deinit(&timeline->threads);
	vector_deinit(&timeline->processes);
	vector_deinit(&timeline->counters);
	stack_table_deinit(&timeline->stacks);
	profile_deinit(&timeline->profile);
	replay_destroy(timeline->replay);
}

uint64_t timeline_period_ns(const struct timeline *timeline)
{
	const struct description *description = replay_description(timeline->replay);
	for (uint32_t i = 0; i < description->events.count; i++) {
		const struct event *event =
			&description->events.items[event_placed_by(description, i)];
		if (makes_pieces(timeline, i) && event->period &&
		    event->flags & (EVENT_CLOCK | EVENT_FREQUENCY))
			return event_fixed_period(event) ?: MAX(NS_PER_S / event->period, 1);
	}
	return GUESSED_PERIOD_NS;
}

static void add_thread(struct walk *walk, const struct origin *origin)
{
	struct timeline *timeline = walk->timeline;
	uint32_t thread = (uint32_t)timeline->threads.count;
	uint32_t pid = origin->pid == UNKNOWN_ID ? FIRST_MADE_UP_ID : (uint32_t)origin->pid;
	uint32_t process =
		*map_insert(&walk->process_by_id, pid, 0, (uint32_t)timeline->processes.count);
	if (process == timeline->processes.count)
		vector_push(&timeline->processes, (struct timeline_process){ pid, thread });
	if (origin->tid == origin->pid && origin->tid > 0)
		timeline->processes.items[process].thread = thread;
	uint32_t tid = origin->tid > 0 ? (uint32_t)origin->tid : FIRST_MADE_UP_ID + thread;
	vector_push(&timeline->threads, (struct timeline_thread){ tid, process });
}

/* Calls are read after the rest, and so do not have the latest name. */
static uint32_t thread_of(struct walk *walk, const struct origin *origin, bool is_latest)
{
	struct timeline *timeline = walk->timeline;
	/* All the idle tasks have one id, and run at the same time. */
	uint64_t cpu = origin->tid > 0 ? 0 : (uint32_t)origin->cpu;
	uint32_t thread = *map_insert(&walk->thread_by_id, cpu << 32 | (uint32_t)origin->tid,
				      (uint32_t)origin->pid, (uint32_t)timeline->threads.count);
	if (thread == timeline->threads.count)
		add_thread(walk, origin);
	char *comm = timeline->threads.items[thread].comm;
	if (*origin->comm && (is_latest || !*comm))
		memcpy(comm, origin->comm, COMM_BYTES - 1);
	return thread;
}

static uint64_t elapsed_ns(const struct walk *walk, const struct row_ref *ref)
{
	return subtract_or_zero(ref->row->time_ns, walk->description->start_ns);
}

static void show_point(struct walk *walk, uint32_t number, uint64_t time_ns)
{
	struct timeline_counter *counter = &walk->timeline->counters.items[number];
	counter->total += counter->unshown;
	counter->shown_ns = time_ns;
	walk->sink->point(walk->sink->context, number, time_ns, counter->unshown);
	counter->unshown = 0;
}

/* Threads are sampled at their own times, so a point for each readout would give wild rates. */
static void add_count(struct walk *walk, uint32_t thread, uint32_t event, uint64_t time_ns,
		      uint64_t count)
{
	struct timeline *timeline = walk->timeline;
	uint32_t process = timeline->threads.items[thread].process;
	uint32_t number = *map_insert(&walk->counter_by_event, process, event,
				      (uint32_t)timeline->counters.count);
	if (number == timeline->counters.count) {
		vector_push(&timeline->counters, (struct timeline_counter){ process, event });
		show_point(walk, number,
			   subtract_or_zero(time_ns,
					    is_time(timeline, event) ? count : walk->period_ns));
	}
	struct timeline_counter *counter = &timeline->counters.items[number];
	if (counter->unshown && time_ns > counter->latest_ns + POINT_STEP_NS &&
	    counter->latest_ns > counter->shown_ns)
		show_point(walk, number, counter->latest_ns);
	counter->unshown += count;
	counter->latest_ns = MAX(counter->latest_ns, time_ns);
	if (time_ns >= counter->shown_ns + POINT_STEP_NS)
		show_point(walk, number, time_ns);
}

static void begin_mark(struct walk *walk, const struct row_ref *ref, const char *kind,
		       const char *name, size_t layout)
{
	uint64_t time_ns = elapsed_ns(walk, ref);
	walk->mark = (struct timeline_mark){ kind, name, (uint32_t)layout, time_ns, time_ns, true };
	walk->mark.details = walk->details;
	if (ref->row->location)
		walk->mark.stack = stack_table_of_row(&walk->timeline->stacks, ref);
}

static void give_length(struct timeline_mark *mark, uint64_t length_ns)
{
	mark->is_instant = false;
	mark->from_ns = subtract_or_zero(mark->to_ns, length_ns);
	mark->to_ns = mark->from_ns + length_ns;
}

static void add_detail(struct walk *walk, const char *name, enum field_type type,
		       struct value value)
{
	walk->details[walk->mark.detail_count++] = (struct mark_detail){ name, type, value };
}

static void add_fields(struct walk *walk, const struct row_ref *ref, struct field_list fields)
{
	add_detail(walk, "cause", FIELD_TYPE_TEXT, text_value(gap_cause_name(ref->row->cause)));
	for (size_t i = 0; i < fields.count; i++) {
		const struct field_spec *spec = &walk->description->fields.items[fields.items[i]];
		add_detail(walk, spec->name, spec->type,
			   block_value(ref->block, ref->row, fields.items[i], spec->type));
	}
}

static void add_counts(struct walk *walk, const struct row_ref *ref, bool are_known)
{
	uint32_t first = ref->first_event;
	for (uint32_t i = first; i < first + readout_width(walk->description, first); i++) {
		const struct profile_event *event = &walk->timeline->profile.events.items[i];
		bool is_known = are_known && !event->unavailable && row_ref_measures(ref, i);
		add_detail(walk, event->name, FIELD_TYPE_INTEGER,
			   is_known ? count_as_value(event->kind, row_ref_count(ref, i))
				    : NULL_VALUE);
	}
}

static void give_mark(struct walk *walk, uint32_t thread)
{
	walk->sink->mark(walk->sink->context, thread, &walk->mark);
}

static struct lane *lane_of(const struct walk *walk, uint32_t thread)
{
	return &walk->timeline->threads.items[thread].lane;
}

static void lay_owed(struct walk *walk, uint32_t thread, uint64_t until_ns)
{
	for (struct lane_piece piece; lane_next_owed(lane_of(walk, thread), until_ns, &piece);)
		walk->sink->piece(walk->sink->context, thread, piece, piece.to_ns - piece.from_ns,
				  NULL);
}

static void add_wait(struct walk *walk, uint32_t thread, const struct row_ref *ref)
{
	struct timeline *timeline = walk->timeline;
	uint32_t number = ref->block->event;
	const struct event *event = &walk->description->events.items[number];
	uint64_t length_ns = ref->counts[0];
	if (!length_ns)
		return;
	begin_mark(walk, ref, MARK_OF_WAIT, event->name, number);
	give_length(&walk->mark, length_ns);
	add_fields(walk, ref, event->fields);
	if (!makes_pieces(timeline, number)) {
		give_mark(walk, thread);
		return;
	}
	uint32_t stack = walk->mark.stack ?: stack_table_of_row(&timeline->stacks, ref);
	if (timeline_event(timeline)->derived)
		stack = stack_table_extend(&timeline->stacks, stack,
					   walk->wait_frames.items[number]);
	lay_owed(walk, thread, walk->mark.from_ns);
	walk->sink->piece(walk->sink->context, thread,
			  lane_take(lane_of(walk, thread), stack, walk->mark.from_ns, length_ns),
			  length_ns, &walk->mark);
}

static void add_piece(struct walk *walk, uint32_t thread, const struct row_ref *ref, uint64_t count)
{
	struct lane *lane = lane_of(walk, thread);
	uint32_t stack = stack_table_of_row(&walk->timeline->stacks, ref);
	uint64_t time_ns = elapsed_ns(walk, ref);
	if (!walk->timeline->is_timed) {
		uint64_t from_ns = MAX(lane->end_ns, subtract_or_zero(time_ns, walk->period_ns));
		uint64_t length_ns = MAX(subtract_or_zero(time_ns, from_ns), 1);
		walk->sink->piece(walk->sink->context, thread,
				  lane_take(lane, stack, from_ns, length_ns), count, NULL);
		return;
	}
	lane_owe(lane, stack, count, time_ns,
		 !ref->row->location && ref->row->kind == READOUT_TAIL);
	/* Only a sample shows that the thread is in no wait, which is read at its end. */
	if (ref->row->kind == READOUT_SAMPLE)
		lay_owed(walk, thread, time_ns);
}

static void add_readout(struct walk *walk, uint32_t thread, const struct row_ref *ref)
{
	const struct description *description = walk->description;
	const struct event *sampler = &description->events.items[ref->block->event];
	if (ref->role == ROW_OF_WEIGHT || (ref->role == ROW_OF_LEADER && sampler->fields.count &&
					   ref->row->kind == READOUT_SAMPLE)) {
		if (!sampler->fields.count || !row_is_counted(ref->row))
			return;
		begin_mark(walk, ref, "sample", sampler->name, ref->block->event);
		add_fields(walk, ref, sampler->fields);
		give_mark(walk, thread);
	} else if (ref->row->kind == READOUT_GAP) {
		begin_mark(walk, ref, "gap", "[gap]", description->events.count + ref->first_event);
		add_fields(walk, ref, (struct field_list){ 0 });
		add_counts(walk, ref, !row_ref_is_unseen(description, ref));
		give_mark(walk, thread);
	}
	for (uint32_t i = 0; ref->role != ROW_OF_WEIGHT && i < ref->width; i++) {
		uint32_t event = ref->first_event + i;
		if (!ref->counts[i] || walk->timeline->profile.events.items[event].unavailable)
			continue;
		add_count(walk, thread, event, elapsed_ns(walk, ref), ref->counts[i]);
		if (makes_pieces(walk->timeline, event))
			add_piece(walk, thread, ref, ref->counts[i]);
	}
}

/* A member's own samples are read only for their fields. */
static unsigned roles_wanted(const struct description *description)
{
	for (uint32_t event = 0; event < description->events.count; event++)
		if (!event_leads(description, event) &&
		    description->events.items[event].fields.count)
			return ROWS_WITH_COUNTS | ROW_OF_WEIGHT;
	return ROWS_WITH_COUNTS;
}

static struct error *walk_readouts(struct walk *walk)
{
	struct timeline *timeline = walk->timeline;
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		timeline->replay,
		&(struct cursor_request){ timeline->filter, roles_wanted(walk->description),
					  .by_code = true, .reads_ahead = true });
	for (struct row_ref ref; !*walk->sink->os_error;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			break;
		uint32_t thread = thread_of(walk, ref.origin, true);
		if (ref.role == ROW_OF_WAIT)
			add_wait(walk, thread, &ref);
		else
			add_readout(walk, thread, &ref);
	}
	for (uint32_t thread = 0; thread < timeline->threads.count; thread++)
		lay_owed(walk, thread, UINT64_MAX);
	for (uint32_t i = 0; i < timeline->counters.count; i++) {
		const struct timeline_counter *counter = &timeline->counters.items[i];
		if (counter->unshown)
			show_point(walk, i, MAX(counter->latest_ns, counter->shown_ns + 1));
	}
	return NULL;
}

static void add_call(struct walk *walk, const struct call_kind *kind, const struct row_ref *ref)
{
	const struct description *description = walk->description;
	bool is_exact = ref->row->kind != READOUT_GAP;
	begin_mark(walk, ref, kind->name, "[unknown]",
		   2 * description->events.count + (size_t)(kind - description->call_kinds.items));
	if (is_exact)
		give_length(&walk->mark, ref->counts[ref->width - 1]);
	add_fields(walk, ref, kind->fields);
	add_counts(walk, ref, is_exact);
	/* A region is named by its origin, and any other call by the field of its kind's name. */
	if (!strcmp(kind->name, REGION_CALLS))
		walk->mark.name = replay_region(walk->timeline->replay, ref->origin->region)
					  ?: walk->mark.name;
	for (size_t i = 1; i <= kind->fields.count; i++)
		if (walk->details[i].value.type == VALUE_TEXT &&
		    !strcmp(walk->details[i].name, kind->name))
			walk->mark.name = walk->details[i].value.text ?: walk->mark.name;
	give_mark(walk, thread_of(walk, ref->origin, false));
}

static struct error *walk_calls(struct walk *walk, const struct call_kind *kind)
{
	struct timeline *timeline = walk->timeline;
	struct filter filter = field_obstacle(walk->description, FIELD_STACK, kind->name)
				       ? filter_without_code(timeline->filter)
				       : *timeline->filter;
	filter.calls = kind->name;
	/* No call passes a condition on a field that it lacks. */
	AUTO_DESTROY(error) *unfit = replay_check_filter(timeline->replay, &filter);
	if (unfit)
		return NULL;
	stack_table_forget_blocks(&timeline->stacks);
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		timeline->replay,
		&(struct cursor_request){ &filter, ROW_OF_CALL, .unordered = true });
	for (struct row_ref ref; !*walk->sink->os_error;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			break;
		add_call(walk, kind, &ref);
	}
	return NULL;
}

struct error *timeline_walk(struct timeline *timeline, const struct timeline_sink *sink)
{
	CLEANUP(walk_deinit)
	struct walk walk = { timeline, sink, replay_description(timeline->replay),
			     timeline_period_ns(timeline) };
	vector_for_each(event, &walk.description->events) {
		AUTO_FREE char *name = xasprintf("[%s]", event->name);
		vector_push(&walk.wait_frames,
			    event_kind(event) == EVENT_KIND_DURATION
				    ? stack_table_mark(&timeline->stacks, name, FRAME_OF_WAIT)
				    : 0);
	}
	TRY(walk_readouts(&walk));
	vector_for_each(kind, &walk.description->call_kinds)
		TRY(walk_calls(&walk, kind));
	return NULL;
}
