#include "query/perfdata/rounds.h"

#include "base/arithmetic.h"
#include "query/perfdata/metadata.h"

struct counter_values {
	uint64_t count, enabled_ns, running_ns;
};

struct perf_rounds {
	const struct perf_file *file;
	struct perf_stream *stream;
	struct map counter_by_place; /* an id, with a CPU and a thread */
	VECTOR(struct counter_values) counters;
	VECTOR(struct event_total) totals;
	uint64_t elapsed_ns;
};

struct perf_rounds *perf_rounds_create(const struct perf_file *file)
{
	struct perf_rounds *rounds = xcalloc(1, sizeof(*rounds));
	rounds->file = file;
	rounds->stream = perf_stream_create(file->fd, file->data, true);
	vector_resize(&rounds->totals, file->events.count);
	vector_for_each(total, &rounds->totals)
		total->known = true;
	return rounds;
}

void perf_rounds_destroy(struct perf_rounds *rounds)
{
	if (!rounds)
		return;
	perf_stream_destroy(rounds->stream);
	map_deinit(&rounds->counter_by_place);
	vector_deinit(&rounds->counters);
	vector_deinit(&rounds->totals);
	free(rounds);
}

/* perf writes zeros for a counter that it could not read. */
static void advance(uint64_t *last, uint64_t value, uint64_t *total)
{
	uint64_t change = MIN(subtract_or_zero(value, *last), UINT64_MAX - *total);
	*last += change;
	*total += change;
}

/* False if it is malformed. */
static bool read_values(struct perf_rounds *rounds, struct cursor body)
{
	uint64_t id = cursor_u64(&body), place = cursor_u64(&body);
	uint64_t count = cursor_u64(&body), enabled_ns = cursor_u64(&body);
	uint64_t running_ns = cursor_u64(&body);
	uint32_t source = perf_file_source(rounds->file, id);
	if (body.failed || !source || rounds->counters.count == PERF_SOURCES_MAX)
		return !body.failed && !count;
	uint32_t fresh = (uint32_t)rounds->counters.count;
	uint32_t number = *map_insert(&rounds->counter_by_place, id, place, fresh);
	if (number == fresh)
		vector_push(&rounds->counters, (struct counter_values){ 0 });
	struct counter_values *last = &rounds->counters.items[number];
	struct event_total *total =
		&rounds->totals.items[rounds->file->sources.items[source].event];
	advance(&last->count, count, &total->count);
	advance(&last->enabled_ns, enabled_ns, &total->expected_ns);
	advance(&last->running_ns, running_ns, &total->running_ns);
	return true;
}

/* After its last interval perf reads once more, and ends no round. It shows none of that. */
struct error *perf_rounds_next(struct perf_rounds *rounds, struct perf_round *round)
{
	*round = (struct perf_round){ 0 };
	for (struct perf_record record;;) {
		TRY(perf_stream_next(rounds->stream, &record));
		if (!record.bytes)
			return NULL;
		struct cursor body = perf_record_body(&record);
		if (record.type == PERF_OWN_STAT && !read_values(rounds, body))
			perf_stream_reject(rounds->stream);
		if (record.type != PERF_OWN_STAT_ROUND)
			continue;
		cursor_u64(&body); /* whether it is the last */
		uint64_t elapsed_ns = cursor_u64(&body);
		if (body.failed || elapsed_ns < rounds->elapsed_ns) {
			perf_stream_reject(rounds->stream);
			continue;
		}
		rounds->elapsed_ns = elapsed_ns;
		*round = (struct perf_round){ elapsed_ns, rounds->totals.items };
		return NULL;
	}
}

struct perf_ending perf_rounds_ending(const struct perf_rounds *rounds)
{
	return perf_stream_ending(rounds->stream);
}
