#include "format/schema.h"

#include "base/spelling.h"
#include "format/trace_fields.h"

const struct field_spec waker_field = { "waker", FIELD_TYPE_ID, SCOPE_ROW };
const struct field_spec lock_field = { "lock", FIELD_TYPE_TEXT, SCOPE_ROW };
const struct field_spec holder_field = { "holder", FIELD_TYPE_ID, SCOPE_ROW };
const struct field_spec ppid_field = { "ppid", FIELD_TYPE_ID, SCOPE_PROCESS };
const struct field_spec cmdline_field = { "cmdline", FIELD_TYPE_TEXT, SCOPE_PROCESS };

const char *field_type_name(enum field_type type)
{
	static const char *const names[] = { "integer",	 "unsigned", "id",   "address",
					     "duration", "text",     "flag", "other" };
	return names[type];
}

const char *field_scope_name(enum field_scope scope)
{
	static const char *const names[] = { "process", "thread", "row", "frame", "other" };
	return names[scope];
}

uint32_t description_find_field(const struct description *description, const char *name)
{
	for (uint32_t i = 0; i < description->fields.count; i++)
		if (!strcmp(description->fields.items[i].name, name))
			return i;
	return NOT_DECLARED;
}

bool field_name_is_reserved(const char *name)
{
	static const char *const reserved[] = {
		"address",   "calls", "cause",	 "children", "chunk",	    "cmdline", "comm",
		"counts",    "cpu",   "dso",	 "duration", "duration_ns", "errors",  "estimates",
		"event",     "file",  "ip",	 "kind",     "metrics",	    "object",  "period",
		"pid",	     "ppid",  "process", "region",   "samples",	    "srcline", "stack",
		"stream",    "sym",   "symbol",	 "symoff",   "tid",	    "time",    "time_ns",
		"truncated", "waker", "weight",
	};
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (same_spelling(name, reserved[i]))
			return true;
	return false;
}

uint32_t description_find_calls(const struct description *description, const char *name)
{
	for (uint32_t i = 0; i < description->call_kinds.count; i++)
		if (!strcmp(description->call_kinds.items[i].name, name))
			return i;
	return NOT_DECLARED;
}

uint32_t description_add_field(struct description *description, const struct field_spec *field)
{
	struct field_spec kept = *field;
	char *name = arena_copy(&description->arena, field->name,
				strnlen(field->name, FIELD_NAME_BYTES - 1));
	kept.name = name;
	while (*(name += strspn(name, FIELD_NAME_CHARACTERS)))
		*name = '_';
	uint32_t place = description_find_field(description, kept.name);
	if (place != NOT_DECLARED || description->fields.count == STORED_FIELDS_MAX)
		return place;
	vector_push(&description->fields, kept);
	return (uint32_t)description->fields.count - 1;
}

uint32_t description_add_calls(struct description *description, const char *name, uint32_t event)
{
	if (description_find_calls(description, name) == NOT_DECLARED)
		vector_push(&description->call_kinds,
			    (struct call_kind){ arena_strdup(&description->arena, name), event });
	return description_find_calls(description, name);
}

uint32_t description_list_field(struct description *description, struct field_list *list,
				const struct field_spec *field)
{
	uint32_t place = description_add_field(description, field);
	if (place == NOT_DECLARED || field_list_holds(*list, place))
		return place;
	if (list->count == ROW_FIELDS_MAX)
		return NOT_DECLARED;
	uint32_t *items = arena_alloc(&description->arena, (list->count + 1) * sizeof(*items));
	for (size_t i = 0; i < list->count; i++)
		items[i] = list->items[i];
	items[list->count++] = place;
	list->items = items;
	return place;
}

void description_infer_schema(struct description *description)
{
	/* The waker is then field 0, whose values such files store by origin. */
	vector_for_each(event, &description->events)
		if (event_kind(event) == EVENT_KIND_DURATION)
			description_list_field(description, &event->fields, &waker_field);
	if (description->marker_ns)
		description_add_calls(description, REGION_CALLS, 0);
	description->on_whole_cpus =
		description->target[0] == '-' && strspn(description->target + 1, "aCG");
}

struct field_values extract_fields(const struct description *description, uint32_t event,
				   const struct kernel_record *sample, struct field_room *room)
{
	struct field_list listed = description->events.items[event].fields;
	size_t count = 0;
	for (size_t i = 0; i < listed.count; i++) {
		const struct field_spec *field = &description->fields.items[listed.items[i]];
		if (field->extract)
			room->values[count++] =
				(struct field_value){ listed.items[i],
						      field->extract(field, sample) };
	}
	const struct trace_layout *trace = description->events.items[event].trace;
	if (trace)
		count = trace_extract(trace, &sample->sample, room, count);
	return (struct field_values){ room->values, count };
}
