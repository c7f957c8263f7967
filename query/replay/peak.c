#include "query/replay/peak.h"

#include "query/replay/internal.h"
#include "query/replay/variance.h"

#include <math.h>

struct change {
	uint64_t time_ns, bytes;
	unsigned __int128 variance;
	bool is_exit;
};

typedef VECTOR(struct change) change_vector;

/* Its leaks stay in live-bytes, but they take no memory from then on. */
static uint64_t end_of_process(const struct replay *replay, uint32_t number)
{
	const struct known_process *process = process_index_find(&replay->processes, number);
	return process && process->record.end_ns ? process->record.end_ns : UINT64_MAX;
}

static int compare_changes(const void *left, const void *right)
{
	return COMPARE(((const struct change *)left)->time_ns,
		       ((const struct change *)right)->time_ns);
}

static void add_changes(const struct replay *replay, const struct block *block, uint64_t from_ns,
			change_vector *changes)
{
	uint32_t own_field = field_of_own_part(&replay->description, block->event);
	AUTO_FREE struct change *exits = xcalloc(block->origins.count, sizeof(*exits));
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		uint64_t end_ns = end_of_process(replay, block->origins.items[row->origin].process);
		if (row->time_ns >= end_ns)
			continue;
		struct change change = { row->time_ns, *block_counts(block, i),
					 variance_of_row(block, row, own_field) };
		vector_push(changes, change);
		struct change *exit = &exits[row->origin];
		*exit = (struct change){ MAX(end_ns, from_ns), exit->bytes - change.bytes,
					 exit->variance - change.variance, end_ns != UINT64_MAX };
	}
	for (size_t origin = 0; origin < block->origins.count; origin++)
		if (exits[origin].is_exit)
			vector_push(changes, exits[origin]);
}

/*
 * The highest estimate would be wherever a heavy sample happened to live for an instant. So the
 * moment is the one with the highest lower bound, unless more was live at an exit or at the end.
 */
static struct change find_moment(const change_vector *changes)
{
	struct change level = { 0 }, surest = { 0 }, at_an_end = { 0 };
	double highest_bound = 0;
	vector_for_each(change, changes) {
		level = (struct change){ change->time_ns, level.bytes + change->bytes,
					 level.variance + change->variance };
		bool is_last = change == vector_last(changes);
		if (!is_last && change[1].time_ns == change->time_ns)
			continue;
		double bound =
			(double)(int64_t)level.bytes - 2 * sqrt(variance_as_real(level.variance));
		if (bound > highest_bound) {
			highest_bound = bound;
			surest = level;
		}
		if ((is_last || change[1].is_exit) &&
		    (int64_t)level.bytes > (int64_t)at_an_end.bytes)
			at_an_end = level;
	}
	return at_an_end.bytes > surest.bytes ? at_an_end : surest;
}

static struct error *search(struct replay *replay, const struct filter *filter)
{
	struct filter settled = filter_settle(filter, replay);
	uint64_t from_ns = replay->description.start_ns + settled.from_ns;
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, filter);
	CLEANUP(block_deinit) struct block block = { 0 };
	AUTO_VECTOR change_vector changes = { 0 };
	for (size_t index = 0; index < replay->stored_blocks; index++) {
		if (replay->blocks.items[index].info.event != replay->peak.live_event)
			continue;
		TRY(block_reader_read(reader, index, NULL, &block));
		add_changes(replay, &block, from_ns, &changes);
	}
	if (changes.count)
		qsort(changes.items, changes.count, sizeof(*changes.items), compare_changes);
	struct change peak = find_moment(&changes);
	replay->peak.time_ns = peak.time_ns;
	struct summary *summary = &replay->recording_status.summary;
	if (replay->recording_status.ended)
		summary->totals.items[replay->peak.event].count = peak.bytes;
	return NULL;
}

struct error *replay_find_peak(struct replay *replay, const struct filter *filter)
{
	bool was_filtered = replay->peak.is_filtered;
	replay->peak.is_filtered = filter_is_by_origin(filter);
	if (!replay->peak.event || (!was_filtered && !replay->peak.is_filtered))
		return NULL;
	struct filter by_origin = filter ? filter_without_code(filter) : (struct filter){ 0 };
	TRY(replay_check_filter(replay, &by_origin));
	return search(replay, &by_origin);
}

static bool find_live_event(const struct description *description, uint32_t *found)
{
	bool has_live = false;
	for (uint32_t i = 0; i < description->events.count; i++) {
		const struct event *event = &description->events.items[i];
		if (!strcmp(event->name, PEAK_BYTES))
			return false;
		if (strcmp(event->name, LIVE_BYTES) != 0 ||
		    event_kind(event) != EVENT_KIND_SIGNED || !event_is_weighed(description, i))
			continue;
		has_live = true;
		*found = i;
	}
	/* One more place is for the critical path. */
	return has_live && description->events.count + 1 < EVENTS_MAX;
}

struct error *replay_add_peak(struct replay *replay)
{
	struct description *description = &replay->description;
	struct recording_status *status = &replay->recording_status;
	if (!find_live_event(description, &replay->peak.live_event))
		return NULL;
	struct event peak = description->events.items[replay->peak.live_event];
	if (description->is_part && !peak.unavailable)
		findings_add(&status->notes, FINDING_PART,
			     LIVE_BYTES " and " RESIDENT_BYTES " are here the changes within the "
					"stretch, and may be negative");
	/* A stream has no peak yet, and a part lacks the blocks from before it. */
	if (replay_is_live(replay) || description->is_part || peak.unavailable)
		return NULL;
	peak.name = PEAK_BYTES;
	peak.leader = replay->peak.event = (uint32_t)description->events.count;
	vector_push(&description->events, peak);
	if (status->ended)
		vector_push(&status->summary.totals,
			    (struct event_total){
				    status->summary.totals.items[replay->peak.live_event].known });
	for (size_t index = 0; index < replay->stored_blocks; index++) {
		struct block_source source = replay->blocks.items[index];
		if (source.info.event != replay->peak.live_event)
			continue;
		source.info.event = replay->peak.event;
		vector_push(&replay->blocks, source);
	}
	return search(replay, NULL);
}

bool is_peak_event(const struct replay *replay, uint32_t event)
{
	return event && event == replay->peak.event;
}

void make_peak_rows(const struct replay *replay, struct block *block)
{
	size_t kept = 0;
	for (size_t i = 0; i < block->rows.count; i++) {
		struct row row = block->rows.items[i];
		if (row.time_ns <= replay->peak.time_ns &&
		    replay->peak.time_ns <
			    end_of_process(replay, block->origins.items[row.origin].process))
			block_keep_row(block, i, kept++, row);
	}
	block_keep_rows(block, kept);
}
