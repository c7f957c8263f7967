#include "script/text_columns.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/escape.h"

enum {
	UNBOUNDED_COUNT_WIDTH = 13,
	LIVE_SECONDS_WIDTH = 4,
	METRIC_WIDTH = 8,
	PLACE_WIDTH_MIN = 32, /* of a symbol with its object */
	NARROW_COMM_WIDTH = 8,
};

static size_t usual_width(const struct layout *layout, enum field field)
{
	static const size_t by_field[FIELDS_BUILT_IN] = {
		[FIELD_KIND] = 10,   [FIELD_CAUSE] = 9,
		[FIELD_STREAM] = 7,  [FIELD_PID] = 7,
		[FIELD_TID] = 7,     [FIELD_REGION] = 12,
		[FIELD_COMM] = 15,   [FIELD_IP] = ADDRESS_WIDTH,
		[FIELD_SYMBOL] = 40, [FIELD_OBJECT] = 24,
		[FIELD_FILE] = 24,   [FIELD_DURATION] = 12,
	};
	static const size_t by_type[FIELD_TYPE_OTHER + 1] = {
		[FIELD_TYPE_INTEGER] = 10, [FIELD_TYPE_UNSIGNED] = 10, [FIELD_TYPE_ID] = 7,
		[FIELD_TYPE_ADDRESS] = 18, [FIELD_TYPE_DURATION] = 12, [FIELD_TYPE_TEXT] = 24,
		[FIELD_TYPE_FLAG] = 5,
	};
	return field < FIELDS_BUILT_IN ? by_field[field]
				       : by_type[field_spec(layout->description, field)->type];
}

/* No row holds more than the total. */
static size_t count_width(const struct printer *printer, uint32_t event)
{
	const struct recording_status *recording_status = replay_status(printer->replay);
	if (!recording_status->ended || !recording_status->summary.totals.items[event].known)
		return UNBOUNDED_COUNT_WIDTH;
	return MAX(decimal_length(recording_status->summary.totals.items[event].count),
		   strlen("n/a"));
}

static void set_heading(struct heading *heading, const char *label, size_t width)
{
	heading->key = label;
	heading->width = MAX(width, inert_width(label));
}

static void measure(struct printer *printer)
{
	const struct layout *layout = printer->layout;
	struct heading *fields = printer->fields;
	for (enum field field = 0; field < field_count(layout->description); field++)
		set_heading(&fields[field], layout_key(layout, field), usual_width(layout, field));
	uint64_t span_ns =
		subtract_or_zero(replay_end_ns(printer->replay), layout->description->start_ns);
	set_heading(&fields[FIELD_TIME], "time(s)",
		    (replay_is_live(printer->replay) ? LIVE_SECONDS_WIDTH
						     : decimal_length(span_ns / NS_PER_S)) +
			    1 + time_decimals(layout->request));
	fields[FIELD_CPU].width =
		MAX(fields[FIELD_CPU].width, decimal_length(layout->description->cpu_count));
	for (uint32_t i = 0; i < layout->description->events.count; i++) {
		const struct event *event = layout_event(layout, i);
		const char *label = event->name;
		if (*event->unit && event->scale == 1)
			label = arena_printf(&printer->arena, "%s(%s)", label, event->unit);
		size_t width = count_width(printer, i);
		set_heading(&printer->events[i], label, width);
		fields[FIELD_EVENT].width =
			MAX(fields[FIELD_EVENT].width, inert_width(event->name));
		if (event->leader != i && event->flags & EVENT_SAMPLES)
			fields[FIELD_WEIGHT].width = MAX(fields[FIELD_WEIGHT].width, width);
	}
	for (size_t i = 0; i < layout->metrics.count; i++)
		set_heading(&printer->metrics[i], layout->metrics.items[i].name, METRIC_WIDTH);
}

/* What the usual rows need, where the symbol takes the rest of the line. */
static size_t needed_width(const struct printer *printer)
{
	const struct layout *layout = printer->layout;
	size_t width = 0;
	vector_for_each(field, &layout->fields) {
		if (*field == FIELD_COUNTS)
			vector_for_each(event, &layout->events)
				width += printer->events[*event].width + GUTTER;
		else if (*field == FIELD_METRICS)
			vector_for_each(metric, &layout->shown_metrics)
				width += printer->metrics[*metric].width + GUTTER;
		else if (*field == FIELD_SYMBOL)
			width += NAME_WIDTH_MIN;
		else if (*field == FIELD_OBJECT)
			width += PLACE_WIDTH_MIN - NAME_WIDTH_MIN;
		else if (*field != FIELD_STACK)
			width += printer->fields[*field].width + GUTTER;
	}
	return width;
}

static bool fits(const struct printer *printer)
{
	return needed_width(printer) <= printer->destination->columns;
}

/* Onto two lines, before the unit or else after the last hyphen. */
static void break_label(struct printer *printer, uint32_t event)
{
	struct heading *heading = &printer->events[event];
	const char *label = heading->key, *hyphen = strrchr(label, '-');
	const char *rest = strrchr(label, '(') ?: hyphen ? hyphen + 1 : label;
	const char *above = arena_printf(&printer->arena, "%.*s", (int)(rest - label), label);
	size_t width = MAX(count_width(printer, event), inert_width(above));
	if (MAX(width, inert_width(rest)) >= heading->width)
		return;
	heading->above = above;
	set_heading(heading, rest, width);
}

/* Drops the columns that matter least, but no count and none that was asked for. */
void fit_text_columns(struct printer *printer, struct layout *layout)
{
	AUTO_VECTOR u32_vector spare = { 0 };
	vector_append(&spare, ((uint32_t[]){ FIELD_IP, FIELD_CPU, FIELD_OBJECT }), 3);
	for (size_t field = field_count(layout->description); field-- > FIELDS_BUILT_IN;)
		vector_push(&spare, (uint32_t)field);
	vector_append(&spare, ((uint32_t[]){ FIELD_COMM, FIELD_METRICS, FIELD_TID }), 3);
	measure(printer);
	if (!printer->destination->columns || layout->request->raw || fits(printer))
		return;
	vector_for_each(event, &layout->events)
		break_label(printer, *event);
	size_t dropped = 0;
	for (size_t i = 0; i < spare.count && !fits(printer); i++) {
		enum field field = spare.items[i];
		if (layout->named[field] || !layout_has(layout, field) ||
		    layout->fields.count == 1 ||
		    (field == FIELD_METRICS && layout->request->metrics->count))
			continue;
		if (field == FIELD_COMM)
			printer->fields[field].width = NARROW_COMM_WIDTH;
		if (fits(printer))
			break;
		layout_drop(layout, field);
		output_printf(printer->output, "%s%s", dropped++ ? ", " : "No room for ",
			      layout_key(layout, field));
	}
	if (dropped)
		output_string(printer->output, "; '| less -S' shows all.\n");
}
