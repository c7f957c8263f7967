#include "report/check/activity.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "query/cursor.h"
#include "query/replay/walk.h"
#include "query/splitter.h"

enum {
	/* A virtual machine has shorter ones all the time. */
	STALL_MIN_NS = 10 * NS_PER_MS,
};

struct reader {
	struct activity *activity;
	const struct filter *filter;
	uint64_t start_ns;
	struct map strip_by_place, latest_episode;
};

static void reader_deinit(struct reader *reader)
{
	map_deinit(&reader->strip_by_place);
	map_deinit(&reader->latest_episode);
}

uint64_t activity_cell_ns(const struct activity *activity)
{
	return subtract_or_zero(activity->to_ns, activity->from_ns) / activity->cells + 1;
}

size_t activity_cell_at(const struct activity *activity, uint64_t elapsed_ns)
{
	struct slices cells = { activity->from_ns, activity_cell_ns(activity) };
	return MIN(slice_at(cells, elapsed_ns), activity->cells - 1);
}

static void add_trouble(struct reader *reader, struct episode trouble)
{
	struct activity *activity = reader->activity;
	const id_ranges *cpus = &reader->filter->cpus;
	if (trouble.to_ns < activity->from_ns || trouble.from_ns > activity->to_ns ||
	    (cpus->count && trouble.cpu != UNKNOWN_ID && !id_ranges_hold(cpus, trouble.cpu)))
		return;
	uint32_t fresh = (uint32_t)activity->episodes.count;
	uint32_t *latest =
		map_insert(&reader->latest_episode, (uint64_t)trouble.trouble << 32 | trouble.event,
			   (uint32_t)trouble.cpu, fresh);
	if (*latest == fresh ||
	    subtract_or_zero(trouble.from_ns, activity->episodes.items[*latest].to_ns) >=
		    activity_cell_ns(activity)) {
		*latest = fresh;
		vector_push(&activity->episodes, trouble);
		return;
	}
	struct episode *episode = &activity->episodes.items[*latest];
	episode->from_ns = MIN(episode->from_ns, trouble.from_ns);
	episode->to_ns = MAX(episode->to_ns, trouble.to_ns);
	episode->amount += trouble.amount;
}

static struct error *read_entry(void *context, const struct journal_entry *entry)
{
	struct reader *reader = context;
	uint64_t now_ns = subtract_or_zero(entry->time_ns, reader->start_ns);
	if (entry->type == JOURNAL_LOST) {
		uint64_t since_ns = subtract_or_zero(entry->lost.since_ns, reader->start_ns);
		add_trouble(reader,
			    (struct episode){ (enum trouble)entry->lost.what, 0, entry->cpu,
					      MIN(since_ns, now_ns), now_ns, entry->lost.count });
	} else if (entry->type == JOURNAL_THROTTLE) {
		add_trouble(reader, (struct episode){ TROUBLE_THROTTLED, entry->event, entry->cpu,
						      now_ns, now_ns, 1 });
	}
	return NULL;
}

static struct strip *find_strip(struct reader *reader, uint32_t event, int32_t cpu)
{
	struct activity *activity = reader->activity;
	uint32_t index = *map_insert(&reader->strip_by_place, event, (uint32_t)cpu,
				     (uint32_t)activity->strips.count);
	if (index == activity->strips.count)
		vector_push(&activity->strips, (struct strip){ event, cpu });
	return &activity->strips.items[index];
}

static struct error *read_rows(struct reader *reader, struct replay *replay)
{
	struct activity *activity = reader->activity;
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		replay, &(struct cursor_request){ reader->filter, ROWS_WITH_COUNTS, .by_code = true,
						  .unordered = true });
	struct strip *strip = NULL;
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		uint32_t event = ref.block->event;
		uint64_t now_ns = subtract_or_zero(ref.row->time_ns, reader->start_ns);
		uint64_t count = row_ref_count(&ref, event);
		/* The heap's events all have the same samples. */
		if (event && *replay_description(replay)->events.items[event].unit &&
		    event_is_weighed(replay_description(replay), event))
			continue;
		if (ref.row->kind == READOUT_SAMPLE && row_is_counted(ref.row)) {
			if (!strip || strip->event != event || strip->cpu != ref.origin->cpu)
				strip = find_strip(reader, event, ref.origin->cpu);
			strip->samples[activity_cell_at(activity, now_ns)]++;
		} else if (ref.row->cause == GAP_STALLED && count >= STALL_MIN_NS) {
			add_trouble(reader,
				    (struct episode){ TROUBLE_STALLED, event, ref.origin->cpu,
						      subtract_or_zero(now_ns, count), now_ns,
						      count });
		}
	}
}

static int compare_strips(const void *left, const void *right)
{
	const struct strip *a = left, *b = right;
	return COMPARE(a->event, b->event) ?: COMPARE(a->cpu, b->cpu);
}

static int compare_episodes(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;
	return COMPARE(a->from_ns, b->from_ns)	   ?:
	       COMPARE(a->cpu, b->cpu)		   ?:
	       COMPARE(a->trouble, b->trouble) ?: COMPARE(a->event, b->event);
}

struct error *activity_read(struct activity *activity, struct replay *replay,
			    const struct filter *filter, size_t cells)
{
	uint64_t start_ns = replay_description(replay)->start_ns;
	uint64_t span_ns = subtract_or_zero(replay_end_ns(replay), start_ns);
	activity->from_ns = filter->from_ns;
	activity->to_ns = MIN(filter->to_ns ?: span_ns, span_ns);
	activity->cells = cells;
	CLEANUP(reader_deinit) struct reader reader = { activity, filter, start_ns };
	TRY(replay_walk(replay, &(struct walker){ &reader, .journal = read_entry }));
	TRY(read_rows(&reader, replay));
	vector_sort(&activity->strips, compare_strips);
	vector_sort(&activity->episodes, compare_episodes);
	return NULL;
}

void activity_deinit(struct activity *activity)
{
	vector_deinit(&activity->strips);
	vector_deinit(&activity->episodes);
}
