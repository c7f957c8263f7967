/*
 * Rows as CSV and as JSON Lines. They have the values of base/data_writer.h, but what stands before
 * each value is worked out once, since there are millions of rows.
 */
#include "base/data_writer.h"
#include "base/escape.h"
#include "script/printer.h"

static bool is_json(const struct printer *printer)
{
	return printer->syntax == &jsonl_syntax;
}

static void set_key(struct printer *printer, struct heading *heading, const char *before,
		    const char *name)
{
	CLEANUP(output_deinit) struct output key;
	output_init(&key, OUTPUT_TO_MEMORY, NULL);
	output_string(&key, before);
	if (is_json(printer)) {
		output_json_string(&key, name);
		output_char(&key, ':');
	}
	heading->key = arena_strdup(&printer->arena, output_text(&key));
	heading->key_length = key.buffer.count;
}

static void set_keys(struct printer *printer)
{
	const struct layout *layout = printer->layout;
	const char *opening = is_json(printer) ? "{" : "";
	vector_for_each(field, &layout->fields)
		set_key(printer, &printer->fields[*field],
			printer_starts_with(printer, *field) ? opening : ",",
			layout_key(layout, *field));
	vector_for_each(event, &layout->events)
		set_key(printer, &printer->events[*event], ",", layout_event(layout, *event)->name);
	vector_for_each(metric, &layout->shown_metrics)
		set_key(printer, &printer->metrics[*metric], ",",
			layout->metrics.items[*metric].name);
}

/* The first of an inner object has no comma. */
static inline void print_key(struct output *output, const struct heading *heading, bool first)
{
	/* CSV's is a comma or nothing, which needs no call. */
	if (heading->key_length - first == 1)
		output_char(output, heading->key[first]);
	else
		output_bytes(output, heading->key + first, heading->key_length - first);
}

static void print_value(const struct printer *printer, struct output *output, struct value value)
{
	(is_json(printer) ? output_json_value : output_csv_value)(output, value);
}

/* In JSON some keys belong to some rows only. The first key stays, since it opens the object. */
static bool is_left_out(const struct printer *printer, enum field field, const struct line *line)
{
	bool idle = (field == FIELD_CAUSE && !line->ref.row->cause) ||
		    (field == FIELD_TRUNCATED && !line->ref.row->truncated) ||
		    (field >= FIELDS_BUILT_IN &&
		     !value_is_known(line_value(printer->replay, line, field))) ||
		    (field == FIELD_WEIGHT && !line_weighs(line)) ||
		    ((field == FIELD_COUNTS || field == FIELD_METRICS) && line_weighs(line));
	bool asked = printer->layout->named[field] && field != FIELD_COUNTS;
	return idle && is_json(printer) && !asked && !printer_starts_with(printer, field);
}

static void cell(const struct printer *printer, struct output *output, enum field field,
		 const struct line *line)
{
	if (is_left_out(printer, field, line))
		return;
	print_key(output, &printer->fields[field], false);
	print_value(printer, output, line_value(printer->replay, line, field));
}

static void row_time(struct printer *printer, const struct line *line)
{
	print_key(printer->output, &printer->fields[FIELD_TIME], false);
	output_u64(printer->output, line->ref.row->time_ns);
}

static void address(struct printer *printer, const struct line *line)
{
	print_key(printer->output, &printer->fields[FIELD_IP], false);
	print_value(printer, printer->output,
		    line->ref.row->location ? ADDRESS_VALUE(line->ref.location->ip) : NULL_VALUE);
}

static inline void print_count(struct printer *printer, uint32_t event, uint64_t count)
{
	if (count_is_negative(printer->layout, event, count))
		output_plain_value(printer->output, SIGNED_VALUE((int64_t)count));
	else
		output_u64(printer->output, count);
}

static void csv_counts(struct printer *printer, const struct line *line)
{
	const u32_vector events = printer->layout->events;
	const struct holding holding = line_holding(printer->layout, line);
	struct output *output = printer->output;
	for (size_t item = 0; item < events.count; item++) {
		if (item || !printer_starts_with(printer, FIELD_COUNTS))
			output_char(output, ',');
		const uint64_t *count = held_count(holding, events.items[item]);
		if (count)
			print_count(printer, events.items[item], *count);
	}
}

static void json_counts(struct printer *printer, const struct line *line)
{
	if (is_left_out(printer, FIELD_COUNTS, line))
		return;
	struct output *output = printer->output;
	const struct holding holding = line_holding(printer->layout, line);
	print_key(output, &printer->fields[FIELD_COUNTS], false);
	output_char(output, '{');
	bool first = true;
	for (uint32_t event = holding.first; holds(holding, event); event++) {
		if (!printer->events[event].key)
			continue;
		print_key(output, &printer->events[event], first);
		first = false;
		const uint64_t *count = held_count(holding, event);
		if (count)
			print_count(printer, event, *count);
		else
			output_string(output, "null");
	}
	output_char(output, '}');
}

static void metrics(struct printer *printer, const struct line *line)
{
	const u32_vector *shown = &printer->layout->shown_metrics;
	if (is_left_out(printer, FIELD_METRICS, line) || (!shown->count && !is_json(printer)))
		return;
	struct output *output = printer->output;
	print_key(output, &printer->fields[FIELD_METRICS], false);
	if (is_json(printer))
		output_char(output, '{');
	vector_for_each(metric, shown) {
		print_key(output, &printer->metrics[*metric], metric == shown->items);
		print_value(printer, output, REAL_VALUE(printer_metric(printer, line, *metric)));
	}
	if (is_json(printer))
		output_char(output, '}');
}

static void frame(const struct printer *printer, struct output *output, uint32_t function)
{
	const char *symbol = replay_symbol(printer->replay, function);
	if (is_json(printer))
		output_json_string(output, symbol);
	else
		output_csv_item(output, symbol ?: "", ';');
}

static void stack(struct printer *printer, const struct line *line)
{
	struct output *output = printer->output;
	bool json = is_json(printer);
	print_key(output, &printer->fields[FIELD_STACK], false);
	if (!line->ref.row->location) {
		output_string(output, json ? "[]" : "");
		return;
	}
	uint32_t innermost = line->ref.location->function;
	output_char(output, json ? '[' : '"');
	if (!json && spreadsheet_would_run(replay_symbol(printer->replay, innermost) ?: ""))
		output_char(output, '\'');
	printer_frame(printer, innermost);
	line_for_each_caller(caller, line) {
		output_char(output, json ? ',' : ';');
		printer_frame(printer, line_call_site(line, caller)->function);
	}
	output_char(output, json ? ']' : '"');
}

static void end_csv_line(struct printer *printer)
{
	if (printer->layout->request->raw)
		output_char(printer->output, ',');
	/* Parsers skip a blank line, so a row of one empty cell needs quotes. */
	if (*vector_last(&printer->output->buffer) == '\n')
		output_string(printer->output, "\"\"");
	output_string(printer->output, "\r\n");
}

static void end_json_line(struct printer *printer)
{
	output_string(printer->output, "}\n");
}

static void write_csv_record(struct data_writer *csv, const struct layout *layout,
			     const struct stored_record *stored, const char *details)
{
	open_object(csv, NULL);
	vector_for_each(field, &layout->fields) {
		if (*field == FIELD_COUNTS)
			vector_for_each(event, &layout->events)
				write_value(csv, layout_event(layout, *event)->name, NULL_VALUE);
		else if (*field == FIELD_METRICS)
			vector_for_each(metric, &layout->shown_metrics)
				write_value(csv, layout->metrics.items[*metric].name, NULL_VALUE);
		else
			write_value(csv, layout_key(layout, *field), stored_value(stored, *field));
	}
	if (layout->request->raw)
		write_text(csv, "details", details);
	close_object(csv);
}

static void begin_csv(struct printer *printer)
{
	set_keys(printer);
	struct data_writer csv = data_writer_to(printer->output, DATA_CSV);
	if (wants_header(&csv))
		write_csv_record(&csv, printer->layout, &(struct stored_record){ 0 }, NULL);
}

static void csv_record(struct printer *printer, const struct stored_record *stored)
{
	CLEANUP(output_deinit) struct output details;
	output_init(&details, OUTPUT_TO_MEMORY, NULL);
	output_details(&details, stored->details);
	struct data_writer csv = data_writer_to(printer->output, DATA_CSV);
	write_csv_record(&csv, printer->layout, stored, output_text(&details));
}

static void json_record(struct printer *printer, const struct stored_record *stored)
{
	struct data_writer json = data_writer_to(printer->output, DATA_JSONL);
	open_object(&json, NULL);
	write_value(&json, layout_key(printer->layout, FIELD_KIND), stored->fields[FIELD_KIND]);
	vector_for_each(field, &printer->layout->fields)
		if (*field != FIELD_KIND && stored_value(stored, *field).type != VALUE_NULL)
			write_value(&json, layout_key(printer->layout, *field),
				    stored_value(stored, *field));
	for (const struct detail *detail = stored->details; detail->key; detail++)
		write_value(&json, detail->key, detail->value);
	close_object(&json);
}

#define OWN_FIELDS(counts)                                                                         \
	{                                                                                          \
		[FIELD_TIME] = row_time, [FIELD_IP] = address, [FIELD_COUNTS] = (counts),          \
		[FIELD_METRICS] = metrics, [FIELD_STACK] = stack                                   \
	}

const struct syntax csv_syntax = {
	NULL, begin_csv, cell, OWN_FIELDS(csv_counts), frame, csv_record, end_csv_line,
};
const struct syntax jsonl_syntax = {
	NULL, set_keys, cell, OWN_FIELDS(json_counts), frame, json_record, end_json_line,
};
