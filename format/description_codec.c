#include "format/description_codec.h"

#include "format/schema.h"

#include <math.h>

enum {
	TAG_RUN = 1,
	TAG_EVENT,
	TAG_ENDING,
	TAG_TOTAL,
	TAG_REQUEST,
	TAG_STACK_COPY,
	TAG_ROUND,
	TAG_MARKERS,
	TAG_PART,
	TAG_FORMULA,
	TAG_CORE_KINDS,
	TAG_SCHEMA,
	TAG_FIELD,
	TAG_EVENT_FIELDS,
	TAG_CALLS,
	TAG_FLAG,
	TAGS_END,
};

enum {
	SCHEMA_WHOLE_CPUS = 1,
	SCHEMA_FLAGS_END,
};

enum {
	TOTAL_FROM_KERNEL = 1,
	TOTAL_OF_STRETCH,
	TOTAL_OTHER,
};

union double_bits {
	double value;
	uint64_t bits;
};

static void encode_field_list(byte_vector *body, struct field_list list)
{
	encode_varint(body, list.count);
	for (size_t i = 0; i < list.count; i++)
		encode_varint(body, list.items[i]);
}

static void encode_schema(const struct description *description, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_varint(body, description->on_whole_cpus ? SCHEMA_WHOLE_CPUS : 0);
	payload_end_record(payload, TAG_SCHEMA);
	vector_for_each(field, &description->fields) {
		encode_text(body, field->name);
		encode_varint(body, field->type);
		encode_varint(body, field->scope);
		payload_end_record(payload, TAG_FIELD);
	}
	vector_for_each(event, &description->events) {
		if (!event->fields.count)
			continue;
		encode_varint(body, (size_t)(event - description->events.items));
		encode_field_list(body, event->fields);
		payload_end_record(payload, TAG_EVENT_FIELDS);
	}
	vector_for_each(kind, &description->call_kinds) {
		encode_text(body, kind->name);
		encode_varint(body, kind->event);
		encode_field_list(body, kind->fields);
		payload_end_record(payload, TAG_CALLS);
	}
}

void description_encode(const struct description *description, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_text(body, description->producer);
	encode_text(body, description->command);
	encode_text(body, description->target);
	encode_text(body, description->host);
	encode_text(body, description->kernel);
	encode_text(body, description->architecture);
	encode_text(body, description->cpu_model);
	encode_varint(body, description->cpu_count);
	encode_varint(body, description->call_graph);
	encode_varint(body, description->start_ns);
	encode_varint(body, description->start_unix_ns);
	payload_end_record(payload, TAG_RUN);
	if (description->stack_bytes) {
		encode_varint(body, description->stack_bytes);
		payload_end_record(payload, TAG_STACK_COPY);
	}
	if (description->batch) {
		encode_varint(body, description->batch);
		encode_varint(body, description->round);
		payload_end_record(payload, TAG_ROUND);
	}
	if (description->marker_ns) {
		encode_varint(body, description->marker_ns);
		payload_end_record(payload, TAG_MARKERS);
	}
	if (description->is_part) {
		encode_varint(body, description->part_from_ns);
		payload_end_record(payload, TAG_PART);
	}
	vector_for_each(text, &description->formulas) {
		encode_text(body, *text);
		payload_end_record(payload, TAG_FORMULA);
	}

	vector_for_each(event, &description->events) {
		encode_text(body, event->name);
		encode_text(body, event->unit);
		encode_text(body, event->unavailable);
		encode_unsigned(body, (union double_bits){ .value = event->scale }.bits, 8);
		encode_varint(body, event->period);
		encode_varint(body, event->leader);
		encode_varint(body, event->flags);
		payload_end_record(payload, TAG_EVENT);
		if (event->core_kinds) {
			encode_varint(body, event->core_kinds);
			payload_end_record(payload, TAG_CORE_KINDS);
		}
		if (!event->spelling)
			continue;
		encode_text(body, event->spelling);
		encode_varint(body, event->asked);
		payload_end_record(payload, TAG_REQUEST);
	}
	encode_schema(description, payload);
	vector_for_each(flag, &description->flags) {
		encode_varint(body, (uint32_t)(flag->event + 1));
		encode_text(body, flag->name);
		encode_text(body, flag->value);
		payload_end_record(payload, TAG_FLAG);
	}
}

void summary_encode(const struct summary *summary, struct payload *payload)
{
	byte_vector *body = &payload->body;
	encode_varint(body, summary->end_ns);
	encode_varint(body, summary->wall_ns);
	encode_id(body, summary->exit_status);
	payload_end_record(payload, TAG_ENDING);

	vector_for_each(total, &summary->totals) {
		encode_varint(body, total->of_stretch ? TOTAL_OF_STRETCH : total->known);
		encode_varint(body, total->count);
		encode_varint(body, total->running_ns);
		encode_varint(body, total->expected_ns);
		encode_varint(body, total->throttled_ns);
		payload_end_record(payload, TAG_TOTAL);
	}
}

static const char *keep_text(struct cursor *body, struct description *description)
{
	return arena_strdup(&description->arena, cursor_text(body));
}

static void decode_run(struct cursor *body, struct description *description, unsigned *unknown)
{
	description->producer = keep_text(body, description);
	description->command = keep_text(body, description);
	description->target = keep_text(body, description);
	description->host = keep_text(body, description);
	description->kernel = keep_text(body, description);
	description->architecture = keep_text(body, description);
	description->cpu_model = keep_text(body, description);
	description->cpu_count = (uint32_t)cursor_varint_up_to(body, UINT32_MAX);
	description->call_graph = cursor_kind(body, CALL_GRAPH_OTHER, UNKNOWN_CALL_GRAPH, unknown);
	description->start_ns = cursor_varint(body);
	description->start_unix_ns = cursor_varint(body);
}

/* An event of durations has no members. */
static bool is_earlier_duration(const struct description *description, uint32_t leader)
{
	return leader < description->events.count && event_is_duration(description, leader);
}

static struct error *decode_event(struct cursor *body, struct description *description,
				  unsigned *unknown)
{
	size_t index = description->events.count;
	if (index == EVENTS_MAX)
		return error_failure("it has more than the limit of %d events", EVENTS_MAX);
	struct event event = { 0 };
	event.name = keep_text(body, description);
	event.unit = keep_text(body, description);
	event.unavailable = keep_text(body, description);
	if (!*event.unavailable)
		event.unavailable = NULL;
	event.scale = (union double_bits){ .bits = cursor_u64(body) }.value;
	event.period = cursor_varint(body);
	event.leader = (uint32_t)cursor_varint_up_to(body, index);
	event.flags = cursor_flags(body, EVENT_FLAGS_END, unknown);

	if (event.leader == index)
		event.flags |= EVENT_SAMPLES;
	else if (event.leader != vector_last(&description->events)->leader)
		cursor_fail(body);
	if (!isfinite(event.scale) || (event.flags & EVENT_WAITS && event.leader != index) ||
	    is_earlier_duration(description, event.leader))
		cursor_fail(body);
	if (!body->failed && index - event.leader >= GROUP_EVENTS_MAX)
		return error_failure("a group has more than the limit of %d events",
				     GROUP_EVENTS_MAX);
	vector_push(&description->events, event);
	return NULL;
}

static void decode_request(struct cursor *body, struct description *description, unsigned *unknown)
{
	struct event *event = vector_last(&description->events);
	event->spelling = keep_text(body, description);
	event->asked = cursor_flags(body, ASKED_END, unknown);
}

static void decode_round(struct cursor *body, struct description *description)
{
	description->batch = cursor_varint(body);
	description->round = cursor_varint(body);
}

static void decode_field(struct cursor *body, struct description *description, unsigned *unknown)
{
	struct field_spec field = { keep_text(body, description) };
	field.type = cursor_kind(body, FIELD_TYPE_OTHER, UNKNOWN_COLUMNS, unknown);
	field.scope = cursor_kind(body, SCOPE_OTHER, UNKNOWN_COLUMNS, unknown);
	/* Only fields that every recording has belong to frames. */
	if (field.scope >= SCOPE_FRAME)
		field = (struct field_spec){ field.name, FIELD_TYPE_OTHER, SCOPE_ROW };
	if (!*field.name || field.name[strspn(field.name, FIELD_NAME_CHARACTERS)] ||
	    strlen(field.name) >= FIELD_NAME_BYTES ||
	    description->fields.count == STORED_FIELDS_MAX)
		cursor_fail(body);
	vector_push(&description->fields, field);
}

static struct field_list decode_field_list(struct cursor *body, struct description *description)
{
	size_t count = cursor_varint_up_to(body, description->fields.count ? ROW_FIELDS_MAX : 0);
	uint32_t *items = arena_alloc(&description->arena, count * sizeof(*items));
	for (size_t i = 0; i < count; i++)
		items[i] = (uint32_t)cursor_varint_up_to(body, description->fields.count - 1);
	return (struct field_list){ items, count };
}

static uint32_t cursor_event(struct cursor *body, const struct description *description)
{
	return (uint32_t)cursor_varint_up_to(body, description->events.count - 1);
}

static void decode_event_fields(struct cursor *body, struct description *description)
{
	uint32_t event = cursor_event(body, description);
	description->events.items[event].fields = decode_field_list(body, description);
}

static void decode_calls(struct cursor *body, struct description *description)
{
	struct call_kind kind = { keep_text(body, description) };
	kind.event = cursor_event(body, description);
	kind.fields = decode_field_list(body, description);
	if (!event_leads(description, kind.event) || description->call_kinds.count == EVENTS_MAX)
		cursor_fail(body);
	vector_push(&description->call_kinds, kind);
}

static void decode_flag(struct cursor *body, struct description *description)
{
	uint32_t event = (uint32_t)cursor_varint_up_to(body, description->events.count) - 1;
	const char *name = keep_text(body, description);
	vector_push(&description->flags,
		    (struct record_flag){ event, name, keep_text(body, description) });
	if (description->flags.count > RECORD_FLAGS_MAX)
		cursor_fail(body);
}

struct error *description_decode(struct cursor payload, struct description *description,
				 unsigned *unknown)
{
	struct cursor body;
	bool has_schema = false;
	for (uint64_t tag; next_record(&payload, &tag, &body);) {
		if (tag == TAG_RUN)
			decode_run(&body, description, unknown);
		else if (tag == TAG_EVENT)
			TRY(decode_event(&body, description, unknown));
		else if (tag == TAG_REQUEST && description->events.count)
			decode_request(&body, description, unknown);
		else if (tag == TAG_CORE_KINDS && description->events.count)
			vector_last(&description->events)->core_kinds =
				(uint32_t)cursor_varint_up_to(&body, UINT32_MAX);
		else if (tag == TAG_STACK_COPY)
			description->stack_bytes = (uint32_t)cursor_varint_up_to(&body, UINT32_MAX);
		else if (tag == TAG_ROUND)
			decode_round(&body, description);
		else if (tag == TAG_MARKERS)
			description->marker_ns = cursor_varint(&body);
		else if (tag == TAG_PART)
			description->part_from_ns = cursor_varint(&body);
		else if (tag == TAG_FORMULA)
			vector_push(&description->formulas, keep_text(&body, description));
		else if (tag == TAG_SCHEMA)
			description->on_whole_cpus = cursor_flags(&body, SCHEMA_FLAGS_END, unknown);
		else if (tag == TAG_FIELD)
			decode_field(&body, description, unknown);
		else if (tag == TAG_EVENT_FIELDS && description->events.count)
			decode_event_fields(&body, description);
		else if (tag == TAG_CALLS && description->events.count)
			decode_calls(&body, description);
		else if (tag == TAG_FLAG)
			decode_flag(&body, description);
		else if (tag && tag < TAGS_END)
			continue;
		else
			*unknown |= UNKNOWN_DETAILS;
		description->is_part |= tag == TAG_PART;
		has_schema |= tag == TAG_SCHEMA;
		TRY(cursor_end_record(&body, "description", unknown));
	}
	TRY(cursor_check(&payload, "record"));
	if (!description->events.count)
		return error_failure("it describes no event");
	if (!has_schema)
		description_infer_schema(description);
	vector_for_each(kind, &description->call_kinds)
		if (readout_width(description, kind->event) == GROUP_EVENTS_MAX)
			return error_failure("its group leaves no room for a marker");
	return NULL;
}

struct error *summary_decode(struct cursor payload, size_t events, struct summary *summary,
			     unsigned *unknown)
{
	struct cursor body;
	for (uint64_t tag; summary->totals.count <= events && next_record(&payload, &tag, &body);) {
		if (tag == TAG_ENDING) {
			summary->end_ns = cursor_varint(&body);
			summary->wall_ns = cursor_varint(&body);
			summary->exit_status = cursor_id(&body);
		} else if (tag == TAG_TOTAL) {
			struct event_total *total = vector_extend(&summary->totals, 1);
			uint64_t source = cursor_kind(&body, TOTAL_OTHER, UNKNOWN_DETAILS, unknown);
			total->known = source == TOTAL_FROM_KERNEL;
			total->of_stretch = source == TOTAL_OF_STRETCH;
			total->count = cursor_varint(&body);
			total->running_ns = cursor_varint(&body);
			total->expected_ns = cursor_varint(&body);
			total->throttled_ns = cursor_varint(&body);
		} else {
			continue;
		}
		TRY(cursor_end_record(&body, "total", unknown));
	}
	TRY(cursor_check(&payload, "record"));
	if (summary->totals.count != events)
		return error_failure("its totals do not match the events");
	return NULL;
}
