/* Rows as aligned text. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/files.h"
#include "script/text_columns.h"

enum {
	FRAME_INDENT = 4,
	/* An object may take a third of the room that it shares with its symbol. */
	OBJECT_SHARE = 3,
};

static inline void separate(const struct printer *printer, struct output *output, enum field field,
			    size_t item)
{
	if (item || !printer_starts_with(printer, field))
		output_repeat(output, ' ', GUTTER);
}

/* Whether no more than `others` columns follow this one. The stack is no column. */
static bool is_near_end(const struct layout *layout, enum field field, size_t others)
{
	size_t count = layout->fields.count - (*vector_last(&layout->fields) == FIELD_STACK);
	return count > others && layout->fields.items[count - 1 - others] == field;
}

/* At the end of a row, the object follows its symbol in brackets, and neither needs a width. */
static bool ends_with_place(const struct layout *layout)
{
	return is_near_end(layout, FIELD_SYMBOL, 1) && is_near_end(layout, FIELD_OBJECT, 0);
}

static void print_style(const struct printer *printer, struct output *output, enum style style)
{
	struct destination into = { *output, .colour = printer->destination->colour };
	set_style(&into, style);
	*output = into.output;
}

static void print_right(struct output *output, const char *text, size_t width)
{
	output_repeat(output, ' ', subtract_or_zero(width, inert_width(text)));
	output_inert(output, text);
}

/* The same, faster, for text of our own. */
static void print_ascii_right(struct output *output, const char *text, size_t width)
{
	size_t length = strlen(text);
	char *at = output_room(output, width + length + DIGITS_ROOM);
	output_keep(output, mempcpy(put_padding(at, length, width), text, length));
}

/* Only a terminal gets a name cut to fit. */
static size_t print_name(const struct printer *printer, struct output *output, const char *name,
			 size_t width)
{
	return output_inert_within(output, name, printer->destination->columns ? width : SIZE_MAX);
}

static void print_left(const struct printer *printer, struct output *output, enum field field,
		       const char *text)
{
	size_t width = printer->fields[field].width;
	size_t used = print_name(printer, output, text, width);
	if (!is_near_end(printer->layout, field, 0))
		output_repeat(output, ' ', subtract_or_zero(width, used));
}

static void print_place(const struct printer *printer, struct output *output, uint32_t function,
			size_t width)
{
	struct replay *replay = printer->replay;
	const char *symbol = replay_symbol(replay, function) ?: "-";
	const char *object =
		file_name(replay_object(replay, replay_function(replay, function)->object)->path);
	width -= strlen(" ()");
	size_t object_width =
		MIN(inert_width(object),
		    MAX(width / OBJECT_SHARE, subtract_or_zero(width, inert_width(symbol))));
	print_name(printer, output, symbol, width - object_width);
	print_style(printer, output, STYLE_DIM);
	output_string(output, " (");
	print_name(printer, output, object, object_width);
	output_char(output, ')');
	print_style(printer, output, STYLE_PLAIN);
}

/* The first line of the labels that take two. */
static void print_label_starts(struct printer *printer)
{
	const struct layout *layout = printer->layout;
	if (!layout_has(layout, FIELD_COUNTS))
		return;
	size_t blank = 0;
	for (const uint32_t *field = layout->fields.items; *field != FIELD_COUNTS; field++)
		if (*field == FIELD_METRICS)
			vector_for_each(metric, &layout->shown_metrics)
				blank += printer->metrics[*metric].width + GUTTER;
		else
			blank += printer->fields[*field].width + GUTTER;
	bool printed = false;
	vector_for_each(event, &layout->events) {
		const struct heading *heading = &printer->events[*event];
		if (heading->above) {
			print_right(printer->output, heading->above, blank + heading->width);
			printed = true;
		}
		blank = GUTTER + (heading->above ? 0 : blank + heading->width);
	}
	if (printed)
		output_char(printer->output, '\n');
}

/* These two return the columns that they took, with a gutter for each label. */
static size_t print_labels(struct printer *printer, enum field field, const u32_vector *shown,
			   const struct heading *headings)
{
	size_t used = 0;
	for (size_t item = 0; item < shown->count; item++) {
		const struct heading *heading = &headings[shown->items[item]];
		separate(printer, printer->output, field, item);
		print_right(printer->output, heading->key, heading->width);
		used += heading->width + GUTTER;
	}
	return used;
}

static size_t print_label(struct printer *printer, enum field field, size_t used)
{
	const struct layout *layout = printer->layout;
	struct heading *heading = &printer->fields[field];
	if (field == FIELD_COUNTS)
		return print_labels(printer, field, &layout->events, printer->events);
	if (field == FIELD_METRICS)
		return print_labels(printer, field, &layout->shown_metrics, printer->metrics);
	if (field == FIELD_STACK || (field == FIELD_OBJECT && ends_with_place(layout)))
		return 0;
	bool place = field == FIELD_SYMBOL && ends_with_place(layout);
	if (place || (stands_left(printer->layout, field) && is_near_end(layout, field, 0)))
		heading->width =
			MAX(subtract_or_zero(printer->destination->columns, used), NAME_WIDTH_MIN);
	separate(printer, printer->output, field, 0);
	if (place)
		output_string(printer->output, "symbol (object)");
	else if (stands_left(printer->layout, field))
		print_left(printer, printer->output, field, heading->key);
	else
		print_right(printer->output, heading->key, heading->width);
	return heading->width + GUTTER;
}

static void begin(struct printer *printer)
{
	set_style(printer->destination, STYLE_BOLD);
	print_label_starts(printer);
	size_t used = 0;
	vector_for_each(field, &printer->layout->fields)
		used += print_label(printer, *field, used);
	if (printer_starts_with(printer, FIELD_STACK))
		output_string(printer->output, layout_key(printer->layout, FIELD_STACK));
	set_style(printer->destination, STYLE_PLAIN);
	output_char(printer->output, '\n');
}

/* From the start of the recording, as --time takes it. */
static void print_time(const struct printer *printer, struct output *output, uint64_t time_ns)
{
	uint64_t elapsed_ns = subtract_or_zero(time_ns, printer->layout->description->start_ns);
	uint64_t seconds = elapsed_ns / NS_PER_S;
	size_t width = printer->fields[FIELD_TIME].width;
	char *at = output_room(output, width + DIGITS_ROOM);
	at = put_padded(at, seconds, width - 1 - time_decimals(printer->layout->request));
	*at++ = '.';
	output_keep(output, put_time_decimals(at, printer->layout->request, elapsed_ns));
}

static void row_time(struct printer *printer, const struct line *line)
{
	separate(printer, printer->output, FIELD_TIME, 0);
	print_time(printer, printer->output, line->ref.row->time_ns);
}

static void print_address(struct output *output, uint64_t ip)
{
	char *at = output_room(output, ADDRESS_WIDTH + DIGITS_ROOM);
	output_keep(output, put_hex(put_padding(at, hex_length(ip), ADDRESS_WIDTH), ip));
}

static void address(struct printer *printer, const struct line *line)
{
	separate(printer, printer->output, FIELD_IP, 0);
	if (line->ref.row->location)
		print_address(printer->output, line->ref.location->ip);
	else
		print_ascii_right(printer->output, "-", ADDRESS_WIDTH);
}

static void print_value(const struct printer *printer, struct output *output, enum field field,
			struct value value)
{
	size_t width = printer->fields[field].width;
	if (value.type == VALUE_NUMBER && field == FIELD_TIME)
		print_time(printer, output, value.number);
	else if (value.type == VALUE_NUMBER)
		output_padded(output, value.number, width);
	else if (value.type == VALUE_SIGNED || value.type == VALUE_ADDRESS ||
		 value.type == VALUE_DURATION)
		print_ascii_right(output, format_number_value(value).text, width);
	else if (value.type == VALUE_FLAG)
		print_left(printer, output, field, value.number ? "true" : "false");
	else if (value.type == VALUE_TEXT)
		print_left(printer, output, field,
			   field == FIELD_OBJECT ? file_name(value.text) : value.text);
	else if (stands_left(printer->layout, field))
		print_left(printer, output, field, "-");
	else
		print_ascii_right(output, "-", width);
}

static void print_placeless(const struct printer *printer, struct output *output,
			    const struct row *row)
{
	const char *cause = gap_cause_name(row->cause);
	AUTO_FREE char *mark =
		xasprintf("[%s%s%s]", readout_kind_name(row->kind), cause ? ": " : "", cause ?: "");
	print_style(printer, output, row->kind == READOUT_GAP ? STYLE_YELLOW : STYLE_DIM);
	if (ends_with_place(printer->layout))
		output_string(output, mark);
	else
		print_left(printer, output, FIELD_SYMBOL, mark);
	print_style(printer, output, STYLE_PLAIN);
}

static void cell(const struct printer *printer, struct output *output, enum field field,
		 const struct line *line)
{
	if (field == FIELD_OBJECT && ends_with_place(printer->layout))
		return;
	separate(printer, output, field, 0);
	if (field == FIELD_SYMBOL && !line->ref.row->location)
		print_placeless(printer, output, line->ref.row);
	else if (field == FIELD_SYMBOL && ends_with_place(printer->layout))
		print_place(printer, output, line->ref.location->function,
			    printer->fields[field].width);
	else
		print_value(printer, output, field, line_value(printer->replay, line, field));
}

static void counts(struct printer *printer, const struct line *line)
{
	const u32_vector events = printer->layout->events;
	const struct holding holding = line_holding(printer->layout, line);
	struct output *output = printer->output;
	for (size_t item = 0; item < events.count; item++) {
		uint32_t event = events.items[item];
		size_t width = printer->events[event].width;
		const uint64_t *count = held_count(holding, event);
		separate(printer, output, FIELD_COUNTS, item);
		if (count && count_is_negative(printer->layout, event, *count))
			print_ascii_right(output,
					  format_number_value(SIGNED_VALUE((int64_t)*count)).text,
					  width);
		else if (count)
			output_padded(output, *count, width);
		else
			print_ascii_right(output, holds(holding, event) ? "n/a" : "-", width);
	}
}

static void metrics(struct printer *printer, const struct line *line)
{
	const struct layout *layout = printer->layout;
	for (size_t item = 0; item < layout->shown_metrics.count; item++) {
		uint32_t metric = layout->shown_metrics.items[item];
		struct short_text value = format_metric(&layout->metrics.items[metric],
							printer_metric(printer, line, metric));
		separate(printer, printer->output, FIELD_METRICS, item);
		print_ascii_right(printer->output, value.text, printer->metrics[metric].width);
	}
}

static void frame(const struct printer *printer, struct output *output, uint32_t function)
{
	size_t used = FRAME_INDENT + ADDRESS_WIDTH + GUTTER;
	output_repeat(output, ' ', GUTTER);
	print_place(printer, output, function,
		    MAX(subtract_or_zero(printer->destination->columns, used), NAME_WIDTH_MIN));
}

static void start_frame(struct output *output)
{
	output_char(output, '\n');
	output_repeat(output, ' ', FRAME_INDENT);
}

static void print_frame(struct printer *printer, const struct location *location)
{
	start_frame(printer->output);
	print_address(printer->output, location->ip);
	printer_frame(printer, location->function);
}

static void stack(struct printer *printer, const struct line *line)
{
	if (!line->ref.row->location)
		return;
	print_frame(printer, line->ref.location);
	line_for_each_caller(caller, line)
		print_frame(printer, line_call_site(line, caller));
	if (line->ref.row->truncated) {
		start_frame(printer->output);
		output_repeat(printer->output, ' ', ADDRESS_WIDTH + GUTTER);
		output_string(printer->output, "[stack cut short]");
	}
	output_char(printer->output, '\n');
}

static void end_line(struct printer *printer)
{
	output_char(printer->output, '\n');
}

/* It fills the columns that it can, and its details take the place of the rest. */
static void record(struct printer *printer, const struct stored_record *stored)
{
	struct output *output = printer->output;
	CLEANUP(output_deinit) struct output details;
	output_init(&details, OUTPUT_TO_MEMORY, NULL);
	bool has_kind = false;
	vector_for_each(field, &printer->layout->fields) {
		if (field_is_code(*field) ||
		    (*field >= FIELD_IP && *field < FIELDS_BUILT_IN && *field != FIELD_CHUNK))
			break;
		separate(printer, output, *field, 0);
		print_value(printer, output, *field, stored_value(stored, *field));
		has_kind |= *field == FIELD_KIND;
	}
	if (!has_kind)
		output_printf(&details, "%s ", stored->fields[FIELD_KIND].text);
	output_details(&details, stored->details);
	if (details.buffer.count)
		output_repeat(output, ' ', GUTTER);
	output_inert(output, output_text(&details));
	end_line(printer);
}

const struct syntax text_syntax = {
	.fit = fit_text_columns,
	.begin = begin,
	.cell = cell,
	.own = {
		[FIELD_TIME] = row_time,
		[FIELD_IP] = address,
		[FIELD_COUNTS] = counts,
		[FIELD_METRICS] = metrics,
		[FIELD_STACK] = stack,
	},
	.frame = frame,
	.record = record,
	.end_line = end_line,
};
