#include "query/perfdata/metadata.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "format/trace_layout.h"

#include <math.h>

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPUS = 7,
	FEATURE_CPU_MODEL = 8,
	FEATURE_ARGUMENTS = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_STAT = 19,
	FEATURE_FOLDER = 24,
};

enum {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
};

enum {
	SETTING_INTERVAL_MS = 1,
	TRACING_MAGIC_BYTES = 10,
	TRACING_MACHINE_BYTES = 6, /* the byte order, and the sizes of a long and of a page */
	MISC_BUILD_ID_HAS_SIZE = 1 << 15,
	BUILD_ID_FIELD_BYTES = 24,
	RINGS_MAX = 1 << 16,
	ARGUMENTS_MAX = 4096,
	TEXT_BYTES_MAX = 4096,
};

struct error *perf_add_event(struct perf_file *file, struct cursor attributes, struct cursor ids)
{
	if (file->events.count == EVENTS_MAX)
		return error_failure("it has more than the limit of %d events; record fewer",
				     EVENTS_MAX);
	if (file->sources.count + cursor_left(&ids) / sizeof(uint64_t) > PERF_SOURCES_MAX)
		return error_failure("it has more than the limit of %d counters; record fewer "
				     "events or threads",
				     PERF_SOURCES_MAX);
	struct perf_file_event event = { .scale = 1 };
	memcpy(&event.attr, attributes.at, MIN(cursor_left(&attributes), sizeof(event.attr)));
	event.layout = kernel_layout_of(&event.attr);
	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		struct perf_source source = { cursor_u64(&ids), (uint32_t)file->events.count,
					      .cpu = UNKNOWN_ID };
		if (!source.id)
			continue;
		map_set(&file->source_by_id, source.id, 0, (uint32_t)file->sources.count);
		vector_push(&file->sources, source);
	}
	vector_push(&file->events, event);
	return NULL;
}

/* NULL if it is empty. */
static const char *keep_text(struct perf_file *file, struct cursor text)
{
	size_t length = strnlen((const char *)text.at, MIN(cursor_left(&text), TEXT_BYTES_MAX));
	return length ? arena_copy(&file->arena, text.at, length) : NULL;
}

static const char *read_text(struct perf_file *file, struct cursor *body)
{
	struct cursor text = cursor_slice(body, cursor_u32(body));
	return body->failed ? NULL : keep_text(file, text);
}

/* Before 5.11, perf padded the shorter kinds with zeros and kept no size. */
static uint8_t unpadded_size(const uint8_t *bytes)
{
	static const uint8_t zeros[BUILD_ID_BYTES_MAX], sizes[] = { 0, 8, 16 };
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (!memcmp(bytes + sizes[i], zeros, BUILD_ID_BYTES_MAX - sizes[i]))
			return sizes[i];
	return BUILD_ID_BYTES_MAX;
}

static void read_build_id(struct perf_file *file, uint16_t misc, struct cursor *body)
{
	cursor_bytes(body, sizeof(uint32_t)); /* the machine */
	const uint8_t *field = cursor_bytes(body, BUILD_ID_FIELD_BYTES);
	const char *path = cursor_string(body);
	if (body->failed || perf_is_guest(misc))
		return;
	struct perf_build_id id = { .size = misc & MISC_BUILD_ID_HAS_SIZE
						    ? MIN(field[BUILD_ID_BYTES_MAX],
							  BUILD_ID_BYTES_MAX)
						    : unpadded_size(field) };
	memcpy(id.bytes, field, id.size);
	if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	    starts_with(file_name(path), "vmlinux"))
		path = PERF_KERNEL_PATH;
	uint32_t number = string_table_add(&file->built_paths, path);
	if (number == file->build_ids.count)
		vector_push(&file->build_ids, id);
	else if (memcmp(&file->build_ids.items[number], &id, sizeof(id)) != 0)
		file->build_ids.items[number].size = 0;
}

static void read_build_ids(struct perf_file *file, struct cursor *body)
{
	while (cursor_left(body)) {
		cursor_bytes(body, sizeof(uint32_t)); /* the type */
		uint16_t misc = cursor_u16(body);
		uint64_t size = cursor_u16(body);
		struct cursor entry = cursor_slice(body, size - PERF_RECORD_HEADER_BYTES);
		read_build_id(file, misc, &entry);
		if (entry.failed)
			cursor_fail(body);
	}
}

static void read_arguments(struct perf_file *file, struct cursor *body)
{
	uint32_t count = cursor_u32(body);
	file->arguments.count = 0;
	while (file->arguments.count < MIN(count, ARGUMENTS_MAX) && !body->failed)
		vector_push(&file->arguments, read_text(file, body) ?: "");
}

static void read_event_names(struct perf_file *file, struct cursor *body)
{
	uint32_t count = cursor_u32(body), attribute_bytes = cursor_u32(body);
	file->listed_names.count = 0;
	while (file->listed_names.count < MIN(count, EVENTS_MAX) && !body->failed) {
		cursor_bytes(body, attribute_bytes);
		uint32_t ids = cursor_u32(body);
		vector_push(&file->listed_names, read_text(file, body));
		cursor_array(body, ids, sizeof(uint64_t));
	}
}

static void read_formats(struct perf_file *file, struct cursor *body)
{
	for (uint32_t left = cursor_u32(body); left && !body->failed; left--) {
		struct cursor text = cursor_slice(body, cursor_u64(body));
		if (body->failed || cursor_left(&text) > TRACE_FORMAT_BYTES_MAX ||
		    file->formats.count == EVENTS_MAX)
			continue;
		const char *format = arena_copy(&file->arena, text.at, cursor_left(&text));
		map_set(&file->format_by_id, tracepoint_id(format), 0,
			(uint32_t)file->formats.count);
		vector_push(&file->formats, format);
	}
}

void perf_read_tracing_data(struct perf_file *file, struct cursor body)
{
	cursor_bytes(&body, TRACING_MAGIC_BYTES);
	cursor_string(&body); /* the version */
	cursor_bytes(&body, TRACING_MACHINE_BYTES);
	for (int header = 0; header < 2; header++) { /* those of a page and of an event */
		cursor_string(&body);
		cursor_bytes(&body, cursor_u64(&body));
	}
	read_formats(file, &body); /* ftrace's own */
	for (uint32_t left = cursor_u32(&body); left && !body.failed; left--) {
		cursor_string(&body); /* the subsystem */
		read_formats(file, &body);
	}
	file->bad_description |= body.failed;
}

bool perf_feature_is_used(uint64_t feature)
{
	return (feature >= FEATURE_TRACING_DATA && feature <= FEATURE_EVENT_NAMES) ||
	       feature == FEATURE_STAT || feature == FEATURE_FOLDER;
}

void perf_read_feature(struct perf_file *file, uint64_t feature, struct cursor body)
{
	const char **texts[] = {
		[FEATURE_HOST] = &file->host,
		[FEATURE_KERNEL] = &file->kernel,
		[FEATURE_VERSION] = &file->version,
		[FEATURE_ARCHITECTURE] = &file->architecture,
		[FEATURE_CPU_MODEL] = &file->cpu_model,
	};
	file->counts_only |= feature == FEATURE_STAT;
	if (!cursor_left(&body))
		return;
	if (feature < ARRAY_SIZE(texts) && texts[feature])
		*texts[feature] = read_text(file, &body);
	else if (feature == FEATURE_TRACING_DATA)
		perf_read_tracing_data(file, body);
	else if (feature == FEATURE_BUILD_IDS)
		read_build_ids(file, &body);
	else if (feature == FEATURE_CPUS)
		file->cpu_count = cursor_u32(&body);
	else if (feature == FEATURE_FOLDER) /* version 0, from --kcore, has all in one file */
		file->part_of_folder = cursor_u64(&body);
	else if (feature == FEATURE_ARGUMENTS)
		read_arguments(file, &body);
	else if (feature == FEATURE_EVENT_NAMES)
		read_event_names(file, &body);
	file->bad_description |= body.failed;
}

static struct error *read_attributes(struct perf_file *file, struct cursor body)
{
	struct cursor peek = body;
	cursor_bytes(&peek, sizeof(uint32_t)); /* the type */
	struct cursor attributes = cursor_slice(&body, cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0);
	if (body.failed || cursor_left(&attributes) < PERF_ATTR_SIZE_VER0)
		return error_failure("an event's attributes are damaged; copy or record it again");
	return perf_add_event(file, attributes, body);
}

static void read_id_index(struct perf_file *file, struct cursor *body)
{
	for (uint64_t left = cursor_u64(body); left && !body->failed; left--) {
		uint32_t number = perf_file_source(file, cursor_u64(body));
		uint64_t ring = cursor_u64(body);
		int32_t cpu = (int32_t)cursor_u64(body), tid = (int32_t)cursor_u64(body);
		if (!number || body->failed)
			continue;
		struct perf_source *source = &file->sources.items[number];
		source->ring = ring < RINGS_MAX ? (uint32_t)ring : 0;
		source->cpu = MAX(cpu, UNKNOWN_ID);
		source->whole_cpu = tid == UNKNOWN_ID;
	}
}

static void read_event_update(struct perf_file *file, struct cursor *body)
{
	uint64_t what = cursor_u64(body);
	uint32_t source = perf_file_source(file, cursor_u64(body));
	if (!source)
		return;
	struct perf_file_event *event = &file->events.items[file->sources.items[source].event];
	if (what == UPDATE_NAME) {
		event->name = keep_text(file, *body);
	} else if (what == UPDATE_UNIT) {
		event->unit = keep_text(file, *body);
	} else if (what == UPDATE_SCALE) {
		uint64_t bits = cursor_u64(body);
		memcpy(&event->scale, &bits, sizeof(bits));
		if (!isnormal(event->scale))
			event->scale = 1;
	}
}

static void read_stat_settings(struct perf_file *file, struct cursor *body)
{
	for (uint64_t left = cursor_u64(body); left && !body->failed; left--) {
		uint64_t setting = cursor_u64(body), value = cursor_u64(body);
		if (setting == SETTING_INTERVAL_MS)
			file->interval_ns = MIN(value, UINT32_MAX) * NS_PER_MS;
	}
}

struct error *perf_read_own_record(struct perf_file *file, const struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	switch (record->type) {
	case PERF_OWN_ATTRIBUTES:
		return file->piped ? read_attributes(file, body) : NULL;
	case PERF_OWN_FEATURE: {
		uint64_t feature = cursor_u64(&body);
		perf_read_feature(file, feature, body);
		break;
	}
	case PERF_OWN_BUILD_ID:
		read_build_id(file, record->misc, &body);
		break;
	case PERF_OWN_ID_INDEX:
		read_id_index(file, &body);
		break;
	case PERF_OWN_EVENT_UPDATE:
		read_event_update(file, &body);
		break;
	case PERF_OWN_AUX_INFO:
	case PERF_OWN_AUX_TRACE:
		file->has_aux_trace = true;
		break;
	case PERF_OWN_STAT_SETTINGS:
		read_stat_settings(file, &body);
		file->counts_only = true;
		break;
	default:
		break;
	}
	file->bad_description |= body.failed;
	return NULL;
}
