#include "script/line.h"

static const char *kind_name(const struct description *description, const struct row_ref *ref)
{
	if (ref->row->kind == READOUT_SAMPLE && !event_leads(description, ref->block->event))
		return "member";
	return readout_kind_name(ref->row->kind);
}

static struct value place_value(struct replay *replay, const struct location *location,
				enum field field)
{
	if (field == FIELD_SYMBOL)
		return text_value(replay_symbol(replay, location->function));
	uint32_t object = replay_function(replay, location->function)->object;
	return text_value(replay_object(replay, object)->path);
}

struct value line_value(struct replay *replay, const struct line *line, enum field field)
{
	const struct row_ref *ref = &line->ref;
	switch (field) {
	case FIELD_KIND:
		return text_value(kind_name(replay_description(replay), ref));
	case FIELD_CAUSE:
		return text_value(gap_cause_name(ref->row->cause));
	case FIELD_CHUNK:
		return NUMBER_VALUE(line->chunk);
	case FIELD_STREAM:
		return ref->origin->stream ? NUMBER_VALUE(ref->origin->stream) : NULL_VALUE;
	case FIELD_CPU:
		return id_value(ref->origin->cpu);
	case FIELD_PID:
		return id_value(ref->origin->pid);
	case FIELD_TID:
		return id_value(ref->origin->tid);
	case FIELD_COMM:
		return text_value(ref->origin->comm);
	case FIELD_WAKER:
		return id_value(ref->origin->waker ?: UNKNOWN_ID);
	case FIELD_REGION:
		return text_value(replay_region(replay, ref->origin->region));
	case FIELD_EVENT:
		return text_value(replay_description(replay)->events.items[ref->block->event].name);
	case FIELD_SYMBOL:
	case FIELD_OBJECT:
		return ref->row->location ? place_value(replay, ref->location, field) : NULL_VALUE;
	case FIELD_WEIGHT:
		return line->weighs ? NUMBER_VALUE(line->counts[0]) : NULL_VALUE;
	case FIELD_TRUNCATED:
		return FLAG_VALUE(ref->row->truncated);
	default:
		return NULL_VALUE;
	}
}
