#include "format/entry_codec.h"

enum {
	TAG_OBJECT = 1,
	TAG_FUNCTION,
	TAG_REGION,
	TAG_PROCESS,
};

enum {
	FUNCTION_UNNAMED = 1,
	FUNCTION_GENERATED = 1 << 1, /* its time and its lines follow its name */
	FUNCTION_FLAGS_END,
};

void object_encode(const struct object_record *object, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_varint(body, object->id);
	encode_varint(body, object->kind);
	vector_append(body, object->path, strnlen(object->path, PATH_BYTES_MAX));
	vector_push(body, 0);
	encode_text(body, object->problem);
	encode_varint(body, object->build_id_size);
	vector_append(body, object->build_id, object->build_id_size);
	payload_end_record(payload, TAG_OBJECT);
}

static uint32_t cursor_object(struct cursor *body)
{
	uint32_t object = (uint32_t)cursor_varint_up_to(body, OBJECTS_MAX);
	if (!object)
		cursor_fail(body);
	return object;
}

static struct error *visit_object(struct cursor *body, const struct entry_visitor *visitor,
				  unsigned *unknown)
{
	struct object_record object = { .id = cursor_object(body) };
	object.kind = cursor_kind(body, OBJECT_OTHER, UNKNOWN_OBJECTS, unknown);
	object.path = cursor_text(body);
	if (strlen(object.path) > PATH_BYTES_MAX)
		cursor_fail(body);
	object.problem = cursor_text(body);
	if (!*object.problem)
		object.problem = NULL;
	object.build_id_size = (uint8_t)cursor_varint_up_to(body, BUILD_ID_BYTES_MAX);
	const uint8_t *build_id = cursor_bytes(body, object.build_id_size);
	if (build_id)
		memcpy(object.build_id, build_id, object.build_id_size);
	TRY(cursor_end_record(body, "or oversized object", unknown));
	return visitor->object ? visitor->object(visitor->context, &object) : NULL;
}

void function_encode(const struct function_record *function, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_varint(body, function->object);
	encode_varint(body, function->start);
	encode_varint(body, function->size);
	bool generated = function->since_ns || function->source_size;
	encode_varint(body, (function->unnamed ? FUNCTION_UNNAMED : 0) |
				    (generated ? FUNCTION_GENERATED : 0));
	encode_text(body, function->name);
	if (generated) {
		encode_varint(body, function->since_ns);
		encode_varint(body, function->source_size);
		vector_append(body, function->source, function->source_size);
	}
	payload_end_record(payload, TAG_FUNCTION);
}

static struct error *visit_function(struct cursor *body, const struct entry_visitor *visitor,
				    unsigned *unknown)
{
	struct function_record function = { .object = cursor_object(body) };
	function.start = cursor_varint(body);
	function.size = cursor_varint(body);
	uint32_t flags = cursor_flags(body, FUNCTION_FLAGS_END, unknown);
	function.unnamed = flags & FUNCTION_UNNAMED;
	function.name = cursor_text(body);
	if (flags & FUNCTION_GENERATED) {
		function.since_ns = cursor_varint(body);
		function.source_size = (uint32_t)cursor_varint_up_to(body, UINT32_MAX);
		function.source = (const char *)cursor_bytes(body, function.source_size);
	}
	TRY(cursor_end_record(body, "or oversized function", unknown));
	return visitor->function ? visitor->function(visitor->context, &function) : NULL;
}

void region_encode(const struct region_record *region, struct payload *payload)
{
	encode_varint(&payload->body, region->id);
	encode_varint(&payload->body, region->parent);
	encode_text(&payload->body, region->name);
	payload_end_record(payload, TAG_REGION);
}

static struct error *visit_region(struct cursor *body, const struct entry_visitor *visitor,
				  unsigned *unknown)
{
	struct region_record region = { (uint32_t)cursor_varint_up_to(body, REGIONS_MAX) };
	region.parent = (uint32_t)cursor_varint_up_to(body, REGIONS_MAX);
	region.name = cursor_text(body);
	if (region.parent >= region.id)
		cursor_fail(body);
	TRY(cursor_end_record(body, "region", unknown));
	return visitor->region ? visitor->region(visitor->context, &region) : NULL;
}

void process_encode(const struct process_record *process, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_varint(body, process->id);
	encode_varint(body, process->parent);
	encode_varint(body, process->before_exec);
	encode_id(body, process->pid);
	encode_varint(body, process->start_ns);
	encode_varint(body, process->end_ns - process->start_ns * !!process->end_ns);
	encode_varint(body, process->has_values ? process->values.count + 1 : 0);
	for (size_t i = 0; process->has_values && i < process->values.count; i++) {
		const struct field_value *given = &process->values.items[i];
		encode_varint(body, 2 * given->field + (given->value.type == VALUE_TEXT));
		if (given->value.type == VALUE_TEXT)
			encode_text(body, given->value.text);
		else
			encode_varint(body, given->value.number);
	}
	payload_end_record(payload, TAG_PROCESS);
}

static struct error *visit_process(struct cursor *body, const struct entry_visitor *visitor,
				   unsigned *unknown)
{
	struct process_record process = { (uint32_t)cursor_varint_up_to(body, UINT32_MAX) };
	if (!process.id)
		cursor_fail(body);
	process.parent = (uint32_t)cursor_varint_up_to(body, process.id - 1);
	process.before_exec = (uint32_t)cursor_varint_up_to(body, process.id - 1);
	process.pid = cursor_id(body);
	process.start_ns = cursor_varint(body);
	process.end_ns = cursor_varint(body);
	process.end_ns += process.end_ns ? process.start_ns : 0;
	struct field_value values[ROW_FIELDS_MAX];
	size_t count = cursor_varint_up_to(body, ROW_FIELDS_MAX + 1);
	process.has_values = count;
	process.values = (struct field_values){ values, count - process.has_values };
	for (size_t i = 0; i < process.values.count; i++) {
		uint32_t code = (uint32_t)cursor_varint_up_to(body, UINT32_MAX);
		values[i].field = code / 2;
		values[i].value = code % 2 ? TEXT_VALUE(cursor_text(body))
					   : NUMBER_VALUE(cursor_varint(body));
	}
	TRY(cursor_end_record(body, "process", unknown));
	return visitor->process ? visitor->process(visitor->context, &process) : NULL;
}

struct error *names_decode(struct cursor payload, const struct entry_visitor *visitor,
			   unsigned *unknown)
{
	struct cursor body;
	for (uint64_t tag; next_record(&payload, &tag, &body);) {
		if (tag == TAG_OBJECT)
			TRY(visit_object(&body, visitor, unknown));
		else if (tag == TAG_FUNCTION)
			TRY(visit_function(&body, visitor, unknown));
		else if (tag == TAG_REGION)
			TRY(visit_region(&body, visitor, unknown));
		else if (tag == TAG_PROCESS)
			TRY(visit_process(&body, visitor, unknown));
		else
			*unknown |= UNKNOWN_DETAILS;
	}
	return cursor_check(&payload, "record");
}

void journal_encode(const struct journal_entry *entry, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_varint(body, entry->time_ns);
	encode_id(body, entry->pid);
	encode_id(body, entry->tid);
	encode_id(body, entry->cpu);
	switch (entry->type) {
	case JOURNAL_MAP:
		encode_varint(body, entry->map.start);
		encode_varint(body, entry->map.size);
		encode_varint(body, entry->map.offset);
		encode_varint(body, entry->map.object);
		break;
	case JOURNAL_COMM:
	case JOURNAL_EXEC:
		encode_text(body, entry->comm);
		break;
	case JOURNAL_FORK:
		encode_id(body, entry->parent.pid);
		encode_id(body, entry->parent.tid);
		break;
	case JOURNAL_EXIT:
		break;
	case JOURNAL_LOST:
		encode_varint(body, entry->lost.what);
		encode_varint(body, entry->lost.count);
		encode_varint(body, entry->lost.since_ns);
		break;
	case JOURNAL_THROTTLE:
	case JOURNAL_UNTHROTTLE:
		encode_varint(body, entry->event);
		break;
	case JOURNAL_NOTE:
		encode_text(body, entry->note.code);
		encode_text(body, entry->note.message);
		break;
	case JOURNAL_OFF:
		encode_varint(body, entry->off_since_ns);
		break;
	}
	payload_end_record(payload, entry->type);
	payload_cover_time(payload, entry->time_ns);
}

/* False for one that this version does not know. */
static bool decode_entry(struct cursor *body, size_t events, struct journal_entry *entry)
{
	entry->time_ns = cursor_varint(body);
	entry->pid = cursor_id(body);
	entry->tid = cursor_id(body);
	entry->cpu = cursor_id(body);
	switch (entry->type) {
	case JOURNAL_MAP:
		entry->map.start = cursor_varint(body);
		entry->map.size = cursor_varint(body);
		entry->map.offset = cursor_varint(body);
		entry->map.object = (uint32_t)cursor_varint_up_to(body, OBJECTS_MAX);
		break;
	case JOURNAL_COMM:
	case JOURNAL_EXEC:
		entry->comm = cursor_text(body);
		break;
	case JOURNAL_FORK:
		entry->parent.pid = cursor_id(body);
		entry->parent.tid = cursor_id(body);
		break;
	case JOURNAL_EXIT:
		break;
	case JOURNAL_LOST: {
		uint64_t what = cursor_varint(body);
		if (what >= LOST_KINDS)
			return false;
		entry->lost.what = (enum lost_records)what;
		entry->lost.count = cursor_varint(body);
		entry->lost.since_ns = cursor_varint(body);
		break;
	}
	case JOURNAL_THROTTLE:
	case JOURNAL_UNTHROTTLE:
		entry->event = (uint32_t)cursor_varint_up_to(body, events - 1);
		break;
	case JOURNAL_NOTE:
		entry->note.code = cursor_text(body);
		entry->note.message = cursor_text(body);
		break;
	case JOURNAL_OFF:
		entry->off_since_ns = cursor_varint_up_to(body, entry->time_ns);
		break;
	}
	return true;
}

struct error *journal_decode(struct cursor payload, size_t events,
			     const struct entry_visitor *visitor, unsigned *unknown)
{
	struct cursor body;
	for (uint64_t tag; next_record(&payload, &tag, &body);) {
		struct journal_entry entry = { .type = (enum journal_type)tag };
		if (!journal_type_name(tag) || !decode_entry(&body, events, &entry)) {
			*unknown |= UNKNOWN_JOURNAL;
			continue;
		}
		TRY(cursor_end_record(&body, "journal entry", unknown));
		if (visitor->journal)
			TRY(visitor->journal(visitor->context, &entry));
	}
	return cursor_check(&payload, "record");
}
