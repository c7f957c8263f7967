#include "report/check/activity.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "query/replay/walk.h"

enum {
	/* A virtual machine has shorter ones all the time. */
	STALL_MIN_NS = 10 * NS_PER_MS,
};

struct reader {
	struct activity *activity;
	const struct filter *filter;
	uint64_t start_ns;
	struct map strip_by_place, latest_episode;
	u32_vector strip_by_origin; /* for the block at hand */
};

/* In `strip_by_origin`. */
enum {
	NO_STRIP_YET = UINT32_MAX,
	FILTERED_OUT = UINT32_MAX - 1,
};

static void reader_deinit(struct reader *reader)
{
	map_deinit(&reader->strip_by_place);
	map_deinit(&reader->latest_episode);
	vector_deinit(&reader->strip_by_origin);
}

uint64_t activity_cell_ns(const struct activity *activity)
{
	return subtract_or_zero(activity->to_ns, activity->from_ns) / activity->cells + 1;
}

size_t activity_cell_at(const struct activity *activity, uint64_t elapsed_ns)
{
	return MIN(subtract_or_zero(elapsed_ns, activity->from_ns) / activity_cell_ns(activity),
		   activity->cells - 1);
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

static uint32_t find_strip(struct reader *reader, uint32_t event, int32_t cpu)
{
	struct activity *activity = reader->activity;
	uint32_t index = *map_insert(&reader->strip_by_place, event, (uint32_t)cpu,
				     (uint32_t)activity->strips.count);
	if (index == activity->strips.count)
		vector_push(&activity->strips, (struct strip){ event, cpu });
	return index;
}

static struct error *read_block(void *context, const struct block *block)
{
	struct reader *reader = context;
	struct activity *activity = reader->activity;
	reader->strip_by_origin.count = 0;
	vector_for_each(origin, &block->origins)
		vector_push(&reader->strip_by_origin, filter_accepts_origin(reader->filter, origin)
							      ? NO_STRIP_YET
							      : FILTERED_OUT);
	for (size_t i = 0; i < block->rows.count; i++) {
		const struct row *row = &block->rows.items[i];
		uint64_t now_ns = subtract_or_zero(row->time_ns, reader->start_ns);
		uint32_t *strip = &reader->strip_by_origin.items[row->origin];
		if (*strip == FILTERED_OUT || !filter_accepts_time(reader->filter, now_ns))
			continue;
		int32_t cpu = block->origins.items[row->origin].cpu;
		uint64_t count = *block_counts(block, i);
		if (row->kind == READOUT_SAMPLE) {
			if (*strip == NO_STRIP_YET)
				*strip = find_strip(reader, block->event, cpu);
			activity->strips.items[*strip]
				.samples[activity_cell_at(activity, now_ns)]++;
		} else if (row->cause == GAP_STALLED && count >= STALL_MIN_NS) {
			add_trouble(reader, (struct episode){ TROUBLE_STALLED, block->event, cpu,
							      subtract_or_zero(now_ns, count),
							      now_ns, count });
		}
	}
	return NULL;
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

struct error *activity_read(struct activity *activity, const struct replay *replay,
			    const struct filter *filter, size_t cells)
{
	uint64_t start_ns = replay_description(replay)->start_ns;
	uint64_t span_ns = subtract_or_zero(replay_end_ns(replay), start_ns);
	activity->from_ns = filter->from_ns;
	activity->to_ns = MIN(filter->to_ns ?: span_ns, span_ns);
	activity->cells = cells;
	CLEANUP(reader_deinit) struct reader reader = { activity, filter, start_ns };
	TRY(replay_walk(replay,
			&(struct walker){ &reader, .journal = read_entry, .block = read_block }));
	vector_sort(&activity->strips, compare_strips);
	vector_sort(&activity->episodes, compare_episodes);
	return NULL;
}

void activity_deinit(struct activity *activity)
{
	vector_deinit(&activity->strips);
	vector_deinit(&activity->episodes);
}
