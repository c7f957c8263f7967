#include "ledger/transcribe/counters.h"

#include "base/arithmetic.h"

enum {
	PLACE_OF_NOTHING = GROUP_EVENTS_MAX,
	PLACE_OF_EXTRA_CLOCK,
	PLACE_OF_MARKER,
};

struct kept_counter {
	struct counter counter;
	struct value_order order;
};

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
		vector_push(&counters->list,
			    arena_alloc(&counters->arena, sizeof(struct kept_counter)));
	struct kept_counter *kept = (struct kept_counter *)counters->list.items[index];
	*kept = (struct kept_counter){ *counter };
	kept->counter.order = &kept->order;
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
	/* From Linux 6.16 on the head logs the throttles of its whole group. */
	reading.event = counter->is_head && counter->role == COUNTER_EVENT
				? description->events.items[counter->event].leader
				: event_placed_by(description, counter->event);
	reading.of_sibling = counter->is_sibling;
	/* The record's stream id is the head's own. */
	if (reading.event != counter->event)
		reading.stream_id = 0;
	return reading;
}

static uint8_t place_of(const struct counter *counter, const struct counter *member)
{
	uint32_t column = member ? member->event - counter->event : 0;
	if (member && member->role == COUNTER_EVENT)
		return (uint8_t)MIN(column, (uint32_t)PLACE_OF_NOTHING);
	if (member && member->role == COUNTER_EXTRA_CLOCK)
		return PLACE_OF_EXTRA_CLOCK;
	return member && member->role == COUNTER_MARKER ? PLACE_OF_MARKER : PLACE_OF_NOTHING;
}

static const uint8_t *places_of(const struct counters *counters, const struct counter *counter,
				const struct kernel_values *values, struct value_order *room)
{
	room->ids = 0;
	struct value_order *order = counter->order ?: room;
	uint64_t ids = values->count + 1;
	for (uint32_t i = 0; i < values->count; i++)
		ids = (ids ^ ids >> 29 ^ values->counters[i].id) * 0x9e3779b97f4a7c15;
	if (ids && ids == order->ids)
		return order->places;
	order->ids = ids;
	for (uint32_t i = 0; i < values->count; i++) {
		uint64_t id = values->counters[i].id;
		const struct counter *member =
			id == counter->id ? counter : counters_find(counters, id);
		order->places[i] = id ? place_of(counter, member) : (uint8_t)i;
		order->ids = id && !member ? 0 : order->ids; /* it may be added later */
	}
	return order->places;
}

struct reading reading_with_values(const struct counters *counters, const struct counter *counter,
				   const struct kernel_record *record, uint32_t width,
				   uint64_t *arranged)
{
	struct reading reading = reading_of(counter, record);
	const struct kernel_values *values = &record->values;
	struct value_order room;
	const uint8_t *places = places_of(counters, counter, values, &room);
	memset(arranged, 0, width * sizeof(*arranged));
	for (uint32_t i = 0; i < values->count; i++)
		if (places[i] < width)
			arranged[places[i]] = values->counters[i].value;
		else if (places[i] == PLACE_OF_EXTRA_CLOCK)
			reading.extra_ns = values->counters[i].value;
	reading.values = arranged;
	return reading;
}

uint64_t count_markers(const struct counters *counters, const struct counter *counter,
		       const struct kernel_values *values)
{
	struct value_order room;
	const uint8_t *places = places_of(counters, counter, values, &room);
	uint64_t hits = 0;
	for (uint32_t i = 0; i < values->count; i++)
		hits += places[i] == PLACE_OF_MARKER ? values->counters[i].value : 0;
	return hits;
}
