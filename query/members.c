#include "query/members.h"

#include "base/map.h"
#include "base/string_table.h"
#include "query/replay/call_selection.h"
#include "query/splitter.h"

/* Readouts of a leader that follow one another in a track, and that no question tells apart. */
struct readout_run {
	uint64_t from_ns, to_ns; /* the times that are not told apart from theirs; half-open */
	uint64_t last_ns;
	size_t first_count; /* in `counts`: what is not yet placed of each event of the group */
	uint32_t origin, next;
};

/* One running count of each member of a group: that of a thread, mostly on one CPU, in a region. */
struct track {
	uint32_t leader, last_run;
	size_t first_position; /* in `positions`: for each event, the run that is being used up */
};

/* What a member's own gaps and tails with no task hold. */
struct remainder {
	uint64_t gap_by_cause[GAP_CAUSES], tail;
	struct member_fit fit;
};

/* For one origin of the block at hand. */
struct origin_state {
	uint32_t track;
	uint32_t
		known; /* in `origins`: itself for a leader; for a member, its last run's, from 1 */
	uint32_t placed; /* for a member: that run's, in the block */
	/* For a member: that run, and its count. Most rows fit in it, and need no search. */
	const struct readout_run *run;
	uint64_t *left;
};

struct members {
	const struct description *description;
	struct slices slices;
	uint64_t to_ns;
	bool is_unfinished; /* the recorder was killed, so the leaders have no remainders */
	const struct call_selection *selection; /* or NULL */
	VECTOR(struct readout_run) runs; /* entry 0 stands for none */
	u64_vector counts;
	VECTOR(struct track) tracks; /* the same */
	u32_vector positions;
	u32_vector taskless_by_leader;
	struct string_table origins;
	struct map track_by_stream, track_by_cpu;
	struct map track_by_thread; /* 0 if it has several */
	VECTOR(struct remainder) remainders; /* by event */
	VECTOR(struct origin_state) states;
	struct map placed_origins; /* of the block at hand */
};

bool group_has_sampling_members(const struct description *description, uint32_t event)
{
	uint32_t leader = description->events.items[event].leader;
	for (uint32_t i = readout_width(description, leader); --i > 0;)
		if (is_sampling_member(description, leader + i))
			return true;
	return false;
}

/* A CPU's counters pass from task to task, and the recorder may have left out the tails between. */
static bool runs_across_switches(const struct block *block)
{
	vector_for_each(row, &block->rows)
		if (row->kind == READOUT_TAIL && block->origins.items[row->origin].stream)
			return false;
	CLEANUP(map_deinit) struct map pid_by_stream = { 0 };
	vector_for_each(origin, &block->origins)
		if (*map_insert(&pid_by_stream, origin->stream, 0, (uint32_t)origin->pid) !=
		    (uint32_t)origin->pid)
			return true;
	return false;
}

bool members_can_follow_leaders(const struct replay *replay)
{
	const struct description *description = replay_description(replay);
	if (replay_is_live(replay))
		return false;
	for (uint32_t i = 0; has_open_ends(replay) && i < description->events.count; i++) {
		const struct event *leader =
			&description->events.items[description->events.items[i].leader];
		if (is_sampling_member(description, i) &&
		    !event_is_steady(leader->name, leader->unit))
			return false;
	}
	for (size_t i = 0; *description->target && i < replay_block_count(replay); i++) {
		uint32_t event = replay_block_info(replay, i)->event;
		if (!event_leads(description, event) ||
		    !group_has_sampling_members(description, event))
			continue;
		AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
		CLEANUP(block_deinit) struct block block = { 0 };
		/* The reading proper reports a block that is bad. */
		AUTO_DESTROY(error) *error = block_reader_load(reader, i, &block);
		return error || !runs_across_switches(&block);
	}
	return true;
}

static uint32_t add_track(struct members *members, uint32_t leader)
{
	vector_push(&members->tracks, (struct track){ leader, 0, members->positions.count });
	vector_resize(&members->positions,
		      members->positions.count + readout_width(members->description, leader));
	return (uint32_t)members->tracks.count - 1;
}

struct members *members_create(const struct replay *replay, const struct filter *filter,
			       uint64_t slice_ns)
{
	const struct description *description = replay_description(replay);
	AUTO_DESTROY(members) *members = xcalloc(1, sizeof(*members));
	members->description = description;
	members->is_unfinished = !replay_status(replay)->ended;
	members->selection = filter->selection;
	members->slices.step_ns = slice_ns ?: UINT64_MAX;
	if (__builtin_add_overflow(description->start_ns, filter->from_ns,
				   &members->slices.from_ns))
		members->slices.from_ns = UINT64_MAX;
	if (!filter->to_ns ||
	    __builtin_add_overflow(description->start_ns, filter->to_ns, &members->to_ns))
		members->to_ns = UINT64_MAX;
	vector_resize(&members->runs, 1);
	vector_resize(&members->tracks, 1);
	vector_resize(&members->remainders, description->events.count);
	for (uint32_t event = 0; event < description->events.count; event++)
		vector_push(&members->taskless_by_leader,
			    event_leads(description, event) ? add_track(members, event) : 0);
	return TAKE(members);
}

void members_destroy(struct members *members)
{
	if (!members)
		return;
	vector_deinit(&members->runs);
	vector_deinit(&members->counts);
	vector_deinit(&members->tracks);
	vector_deinit(&members->positions);
	vector_deinit(&members->taskless_by_leader);
	string_table_deinit(&members->origins);
	map_deinit(&members->track_by_stream);
	map_deinit(&members->track_by_cpu);
	map_deinit(&members->track_by_thread);
	vector_deinit(&members->remainders);
	vector_deinit(&members->states);
	map_deinit(&members->placed_origins);
	free(members);
}

/* Each region has a running count of its own, as a sample weighs only what its region counted. */
static uint64_t track_key(uint32_t event, const struct origin *origin, int32_t id)
{
	return (uint64_t)event << 52 | (uint64_t)origin->region << 32 | (uint32_t)id;
}

/*
 * A member's streams are numbered apart from its leader's, so the two meet by thread and CPU. Once
 * met, a stream keeps its track, since it may move to another CPU or take a new thread id at exec.
 */
static uint32_t find_track(struct members *members, uint32_t event, const struct origin *origin)
{
	uint32_t leader = members->description->events.items[event].leader;
	if (!origin->stream)
		return members->taskless_by_leader.items[leader];
	uint64_t thread = track_key(leader, origin, origin->tid);
	uint32_t *track = map_insert(&members->track_by_stream, origin->stream,
				     track_key(event, origin, origin->pid), 0);
	if (event != leader) {
		const uint32_t *met =
			map_find(&members->track_by_cpu, thread, (uint32_t)origin->cpu)
				?: map_find(&members->track_by_thread, thread, 0);
		return *track = *track ?: met ? *met : 0;
	}
	uint32_t *on_cpu = map_insert(&members->track_by_cpu, thread, (uint32_t)origin->cpu, 0);
	*track = *track ?: *on_cpu ?: add_track(members, leader);
	*on_cpu = *on_cpu ?: *track;
	uint32_t *only = map_insert(&members->track_by_thread, thread, 0, *track);
	*only = *only == *track ? *track : 0;
	return *track;
}

static void enter_block(struct members *members, const struct block *block)
{
	members->states.count = 0;
	vector_for_each(origin, &block->origins)
		vector_push(&members->states,
			    (struct origin_state){ find_track(members, block->event, origin) });
}

/* One that is before, in one slice of, or after the filter's span. */
static struct readout_run run_around(const struct members *members, uint64_t time_ns)
{
	struct slices slices = members->slices;
	if (time_ns < slices.from_ns)
		return (struct readout_run){ 0, slices.from_ns };
	if (time_ns >= members->to_ns)
		return (struct readout_run){ members->to_ns, UINT64_MAX };
	uint64_t from_ns = slices.from_ns + slice_at(slices, time_ns) * slices.step_ns;
	return (struct readout_run){ from_ns,
				     from_ns + MIN(slices.step_ns, members->to_ns - from_ns) };
}

static struct origin origin_of_run(const struct members *members, const struct readout_run *run)
{
	return *(const struct origin *)(const void *)string_table_get(&members->origins,
								      run->origin);
}

static struct readout_run *add_run(struct members *members, const struct origin_state *state,
				   uint64_t time_ns, uint32_t width)
{
	struct track *track = &members->tracks.items[state->track];
	struct readout_run run = run_around(members, time_ns);
	run.origin = state->known;
	if (members->selection) {
		struct stretch stretch = stretch_around(&members->selection->sets,
							origin_of_run(members, &run).tid, time_ns);
		run.from_ns = MAX(run.from_ns, stretch.from_ns);
		run.to_ns = MIN(run.to_ns, stretch.to_ns);
	}
	run.first_count = members->counts.count;
	vector_resize(&members->counts, run.first_count + width);
	uint32_t number = (uint32_t)members->runs.count;
	vector_push(&members->runs, run);
	if (track->last_run)
		members->runs.items[track->last_run].next = number;
	for (uint32_t i = 0; !track->last_run && i < width; i++)
		members->positions.items[track->first_position + i] = number;
	track->last_run = number;
	return vector_last(&members->runs);
}

void members_note_leader(struct members *members, const struct block *block)
{
	enter_block(members, block);
	struct origin_state *states = members->states.items;
	for (size_t i = 0; i < block->origins.count; i++)
		states[i].known = string_table_add_bytes(
			&members->origins, &block->origins.items[i], sizeof(struct origin));
	const uint32_t width = block->width;
	const uint64_t *counts = block->counts.items;
	const struct row *end =
		block->rows.count ? vector_last(&block->rows) + 1 : block->rows.items;
	for (const struct row *row = block->rows.items; row < end; row++, counts += width) {
		const struct origin_state *state = &states[row->origin];
		struct readout_run *run =
			&members->runs.items[members->tracks.items[state->track].last_run];
		if (run->origin != state->known || row->time_ns < run->from_ns ||
		    row->time_ns >= run->to_ns)
			run = add_run(members, state, row->time_ns, width);
		run->last_ns = row->time_ns;
		uint64_t *sums = members->counts.items + run->first_count;
		for (uint32_t i = 1; i < width; i++)
			sums[i] += counts[i];
	}
}

/* Takes up to `*count` from the track's first run that has any left, and sets it to that much. */
static inline const struct readout_run *take_from_track(struct members *members, uint32_t track,
							uint32_t column, uint64_t *count)
{
	if (!track)
		return NULL;
	uint32_t *at =
		&members->positions.items[members->tracks.items[track].first_position + column];
	for (; *at; *at = members->runs.items[*at].next) {
		const struct readout_run *run = &members->runs.items[*at];
		uint64_t *left = &members->counts.items[run->first_count + column];
		if (!*left)
			continue;
		*count = MIN(*count, *left);
		*left -= *count;
		return run;
	}
	return NULL;
}

static inline uint64_t time_within(const struct readout_run *run, uint64_t time_ns)
{
	return MIN(MAX(time_ns, run->from_ns), run->to_ns - 1);
}

/* The run's task, as an origin of the block. It keeps the member's stream. */
static inline uint32_t place_origin(struct members *members, struct block *block, uint32_t own,
				    const struct readout_run *run)
{
	struct origin_state *state = &members->states.items[own];
	if (state->known == run->origin + 1)
		return state->placed;
	state->known = run->origin + 1;
	state->placed = *map_insert(&members->placed_origins, own, run->origin,
				    (uint32_t)block->origins.count);
	if (state->placed == block->origins.count) {
		struct origin origin = origin_of_run(members, run);
		origin.stream = block->origins.items[own].stream;
		vector_push(&block->origins, origin);
	}
	return state->placed;
}

/*
 * What the track's own runs lack came after the task's last readout by the leader, and so is in the
 * leader's remainder, which has no task. What that lacks too is the next part's to count. After a
 * killed recorder nothing follows, so there it stands as it is.
 */
static inline void place_row(struct members *members, struct block *block, size_t index,
			     uint32_t leader)
{
	const struct row own = block->rows.items[index];
	struct member_fit *fit = &members->remainders.items[block->event].fit;
	uint32_t column = block->event - leader,
		 taskless = members->taskless_by_leader.items[leader];
	uint32_t track = members->states.items[own.origin].track;
	uint64_t rest = block->counts.items[index];
	block->counts.items[index] = 0;
	for (bool is_first = true; rest; is_first = false) {
		uint64_t count = rest;
		const struct readout_run *run = take_from_track(members, track, column, &count);
		bool overruns = !run;
		const struct readout_run at_own_time = { 0, UINT64_MAX, own.time_ns };
		run = run ?: take_from_track(members, taskless, column, &count);
		if (!run && !members->is_unfinished)
			break;
		run = run ?: &at_own_time;
		if (!is_first) {
			block->rows.items[index].clipped |= ROW_CONTINUES;
			index = block->rows.count;
			vector_push(&block->rows, own);
			vector_push(&block->counts, 0);
		}
		struct row *row = &block->rows.items[index];
		row->origin = overruns ? own.origin : place_origin(members, block, own.origin, run);
		row->clipped |= overruns || track == taskless ? ROW_OF_REMAINDER : 0;
		/* Whether it lies in a call of its thread must not depend on the slices. */
		row->time_ns = overruns && members->selection ? run->last_ns
							      : time_within(run, own.time_ns);
		block->counts.items[index] = count;
		fit->overrun += overruns ? count : 0;
		rest -= count;
		if (!overruns && track != taskless) {
			members->states.items[own.origin].run = run;
			members->states.items[own.origin].left =
				&members->counts.items[run->first_count + column];
		}
	}
	fit->mismatch += rest;
}

void members_place(struct members *members, struct block *block)
{
	uint32_t leader = members->description->events.items[block->event].leader;
	struct remainder *remainder = &members->remainders.items[block->event];
	enter_block(members, block);
	map_clear(&members->placed_origins);
	for (size_t i = 0, stored = block->rows.count; i < stored; i++) {
		struct row *row = &block->rows.items[i];
		const struct origin_state *state = &members->states.items[row->origin];
		uint64_t count = block->counts.items[i];
		if (state->run && count && count <= *state->left) {
			*state->left -= count;
			row->origin = state->placed;
			row->time_ns = time_within(state->run, row->time_ns);
			continue;
		}
		if (row->kind == READOUT_SAMPLE || block->origins.items[row->origin].stream) {
			place_row(members, block, i, leader);
			continue;
		}
		/* It tells nothing but what to call the counts that are left at the end. */
		*(row->kind == READOUT_GAP ? &remainder->gap_by_cause[row->cause]
					   : &remainder->tail) += block->counts.items[i];
		block->counts.items[i] = 0;
	}
}

static void add_rest_of_run(struct members *members, const struct readout_run *run, uint64_t rest,
			    struct block *block)
{
	struct remainder *remainder = &members->remainders.items[block->event];
	uint32_t origin = *map_insert(&members->placed_origins, 0, run->origin,
				      (uint32_t)block->origins.count);
	if (origin == block->origins.count)
		vector_push(&block->origins, origin_of_run(members, run));
	for (enum gap_cause cause = 0; rest; cause++) {
		bool is_gap = cause < GAP_CAUSES;
		uint64_t *named = is_gap ? &remainder->gap_by_cause[cause] : &remainder->tail;
		uint64_t count = is_gap ? MIN(rest, *named) : rest;
		if (!count)
			continue;
		remainder->fit.mismatch += subtract_or_zero(count, *named);
		*named = subtract_or_zero(*named, count);
		vector_push(&block->rows,
			    (struct row){ run->last_ns, origin,
					  .kind = is_gap ? READOUT_GAP : READOUT_TAIL,
					  .cause = is_gap ? cause : GAP_NONE,
					  .clipped = block->origins.items[origin].stream
							     ? 0
							     : ROW_OF_REMAINDER });
		vector_push(&block->counts, count);
		rest -= count;
	}
}

void members_place_rest(struct members *members, uint32_t event, struct block *block)
{
	uint32_t leader = members->description->events.items[event].leader;
	block_reset(block, event, 1);
	map_clear(&members->placed_origins);
	for (uint32_t track = 1; track < members->tracks.count; track++) {
		while (members->tracks.items[track].leader == leader) {
			uint64_t rest = UINT64_MAX;
			const struct readout_run *run =
				take_from_track(members, track, event - leader, &rest);
			if (!run)
				break;
			add_rest_of_run(members, run, rest, block);
		}
	}
}

struct member_fit members_fit(const struct members *members, uint32_t event)
{
	return members->remainders.items[event].fit;
}
