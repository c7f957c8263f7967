#include "ledger/transcribe/counters.h"

void counters_deinit(struct counters *counters)
{
	vector_deinit(&counters->list);
	vector_deinit(&counters->vacant);
	map_deinit(&counters->by_id);
	arena_deinit(&counters->arena);
}

void counters_add(struct counters *counters, const struct counter *counter)
{
	uint32_t index = counters->vacant.count ? counters->vacant.items[--counters->vacant.count]
						: (uint32_t)counters->list.count;
	if (index == counters->list.count)
		vector_push(&counters->list, arena_alloc(&counters->arena, sizeof(*counter)));
	*counters->list.items[index] = *counter;
	map_set(&counters->by_id, counter->id, 0, index);
}

void counters_retire(struct counters *counters, uint32_t ring)
{
	for (uint32_t index = 0; index < counters->list.count; index++) {
		struct counter *counter = counters->list.items[index];
		if (counter->ring != ring || !counter->id)
			continue;
		map_remove(&counters->by_id, counter->id, 0);
		counter->id = 0;
		vector_push(&counters->vacant, index);
	}
}

const struct counter *counters_find(const struct counters *counters, uint64_t id)
{
	const uint32_t *index = map_find(&counters->by_id, id, 0);
	return index ? counters->list.items[*index] : NULL;
}

struct reading reading_of(const struct counter *counter, const struct kernel_record *record)
{
	/* Without stream ids, the task must do. */
	bool has_stream_id = counter->layout.sample_type & PERF_SAMPLE_STREAM_ID;
	uint64_t period = record->type == PERF_RECORD_SAMPLE ? record->sample.period : 0;
	/* Its samples belong to the leader's stream, but bear its own id. */
	bool is_extra = counter->role == COUNTER_EXTRA_CLOCK;
	return (struct reading){
		.event = counter->event,
		.instance = counter->instance,
		.ring = counter->ring,
		.inherited = counter->inherited,
		.stream_id = has_stream_id && !is_extra ? record->stream_id : 0,
		.time_ns = record->time_ns,
		.period = is_extra ? 0 : period,
		.extra_period_ns = is_extra ? period : 0,
		.period_is_next = counter->reports_next_period,
		.pid = record->pid,
		.tid = record->tid,
		/* An exiting task writes the records of all CPUs from the one that it is on. */
		.cpu = counter->cpu != UNKNOWN_ID ? counter->cpu : record->cpu,
	};
}

struct reading throttle_reading_of(const struct description *description,
				   const struct counter *counter,
				   const struct kernel_record *record)
{
	struct reading reading = reading_of(counter, record);
	reading.event = event_placed_by(description, counter->event);
	reading.of_sibling = counter->is_sibling;
	/* The record's stream id is the head's own. */
	if (reading.event != counter->event)
		reading.stream_id = 0;
	return reading;
}

/* It returns the extra clock's value, or 0. */
static uint64_t arrange_values(const struct counters *counters, const struct counter *counter,
			       const struct kernel_values *values, uint32_t width,
			       uint64_t *arranged)
{
	memset(arranged, 0, width * sizeof(*arranged));
	uint64_t extra_ns = 0;
	for (uint32_t i = 0; i < values->count; i++) {
		uint64_t id = values->counters[i].id;
		uint32_t column = i;
		if (id && id != counter->id) {
			const struct counter *member = counters_find(counters, id);
			if (member && member->role == COUNTER_EXTRA_CLOCK)
				extra_ns = values->counters[i].value;
			if (!member || member->role != COUNTER_EVENT)
				continue;
			column = member->event - counter->event;
		} else if (id) {
			column = counter->role == COUNTER_EVENT ? 0 : width;
			if (counter->role == COUNTER_EXTRA_CLOCK)
				extra_ns = values->counters[i].value;
		}
		if (column < width)
			arranged[column] = values->counters[i].value;
	}
	return extra_ns;
}

struct reading reading_with_values(const struct counters *counters, const struct counter *counter,
				   const struct kernel_record *record, uint32_t width,
				   uint64_t *arranged)
{
	struct reading reading = reading_of(counter, record);
	reading.extra_ns = arrange_values(counters, counter, &record->values, width, arranged);
	reading.values = arranged;
	return reading;
}

uint64_t count_markers(const struct counters *counters, const struct kernel_values *values)
{
	uint64_t hits = 0;
	for (uint32_t i = 0; i < values->count; i++) {
		const struct counter *member = counters_find(counters, values->counters[i].id);
		hits += member && member->role == COUNTER_MARKER ? values->counters[i].value : 0;
	}
	return hits;
}
