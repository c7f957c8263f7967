#include "query/perfdata/groups.h"

#include "base/arithmetic.h"

static const uint64_t ENDLESS_PERIOD = UINT64_C(1) << 62;

bool perf_never_samples(const struct perf_event_attr *attr)
{
	return !attr->sample_period || attr->sample_period >= ENDLESS_PERIOD;
}

static bool reads_group(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_GROUP;
}

/* Whether a later sample could still change its place. */
static bool is_undecided(const struct perf_file_event *event)
{
	if (perf_is_dummy(&event->attr))
		return false;
	return !event->has_samples && !(event->read_by && perf_never_samples(&event->attr));
}

static void note_values(struct perf_file *file, uint32_t sampler,
			const struct kernel_values *values)
{
	for (uint32_t i = 0; i < values->count; i++) {
		uint64_t id = values->counters[i].id;
		uint32_t index =
			id ? file->sources.items[perf_file_source(file, id)].event : sampler + i;
		if (index == sampler || index >= file->events.count)
			continue;
		struct perf_file_event *member = &file->events.items[index];
		/* The nearest earlier sampler wins; a later one serves where there is none. */
		if (index > sampler)
			member->read_by = member->read_by > index
						  ? sampler + 1
						  : MAX(member->read_by, sampler + 1);
		else if (id && perf_file_source(file, id) && !member->read_by &&
			 perf_never_samples(&member->attr))
			member->read_by = sampler + 1;
	}
}

/* All samples of an event hold the same group, so this is true only for its first. */
static bool note_sample(struct perf_file *file, const struct perf_record *sample)
{
	struct perf_file_event *events = file->events.items;
	uint32_t source = perf_file_source(
		file, kernel_record_id(&events->layout, sample->bytes, sample->size));
	uint32_t sampler = file->sources.items[source].event;
	if (source && events[sampler].has_samples)
		return false;
	struct kernel_record record;
	AUTO_DESTROY(error) *malformed =
		kernel_record_decode(&events[sampler].layout, sample->bytes, sample->size, &record);
	if (malformed)
		return false;
	if (!source && record.values.count)
		source = perf_file_source(file, record.values.counters[0].id);
	sampler = file->sources.items[source].event;
	if (events[sampler].has_samples)
		return false;
	events[sampler].has_samples = true;
	note_values(file, sampler, &record.values);
	return true;
}

/* Intel's slots must head its group, so perf lists it before the event whose samples read it. */
static void move_samplers_ahead(struct perf_file *file)
{
	struct perf_file_event *events = file->events.items;
	AUTO_FREE uint32_t *places = xcalloc(file->events.count, sizeof(*places));
	for (uint32_t sampler = 0; sampler < file->events.count; sampler++) {
		uint32_t first = sampler;
		while (first && events[first - 1].read_by == sampler + 1)
			places[--first]++;
		places[sampler] = first;
		struct perf_file_event moved = events[sampler];
		memmove(events + first + 1, events + first, (sampler - first) * sizeof(*events));
		events[first] = moved;
	}
	vector_for_each(event, &file->events)
		if (event->read_by)
			event->read_by = places[event->read_by - 1] + 1;
	/* The first source is for records with no id, which stay the first event's. */
	for (size_t source = 1; source < file->sources.count; source++)
		file->sources.items[source].event = places[file->sources.items[source].event];
}

static struct error *search_part(struct perf_file *file, struct perf_part part, bool *goes_on)
{
	AUTO_DESTROY(perf_stream) *stream = perf_stream_create(part.fd, part.data, true);
	for (struct perf_record record; *goes_on;) {
		TRY(perf_stream_next(stream, &record));
		if (!record.bytes)
			break;
		if (record.type != PERF_RECORD_SAMPLE || !note_sample(file, &record))
			continue;
		*goes_on = false;
		vector_for_each(event, &file->events)
			*goes_on |= is_undecided(event);
	}
	return NULL;
}

struct error *perf_find_groups(struct perf_file *file)
{
	bool goes_on = false;
	vector_for_each(event, &file->events)
		goes_on |= reads_group(&event->attr);
	for (size_t i = 0; i < file->parts.count && goes_on; i++)
		TRY(search_part(file, file->parts.items[i], &goes_on));
	move_samplers_ahead(file);
	return NULL;
}
