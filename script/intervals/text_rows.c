/* Intervals as aligned text. Rows cannot wait, so a column that must grow gets a new header. */
#include "base/clock.h"
#include "base/escape.h"
#include "script/intervals/printer.h"

enum {
	COLUMN_GAP = 2,
	COUNT_WIDTH = 10,
	ID_WIDTH = 3,
	/* Spare digits for a column that grows, so that it seldom has to again. */
	GROWTH = 2,
	TIME_DECIMALS = 6,
	CLOCK_DECIMALS = 3,
	STATE_WIDTH = 5,
};

enum pass {
	PASS_MEASURE,
	PASS_HEADER,
	PASS_CELLS,
};

struct interval_line {
	struct interval_printer *printer;
	enum pass pass;
	size_t column;
	bool grew;
	char cell[4 * DIGITS_ROOM];
};

/* The cell's text is in `line->cell`, up to `end`. */
static void add_cell(struct interval_line *line, const char *name, const char *unit,
		     size_t width_min, const char *end)
{
	struct interval_printer *printer = line->printer;
	struct output *output = printer->output;
	size_t length = (size_t)(end - line->cell), label = 0;
	bool is_new = line->column == printer->widths.count;
	if (is_new || line->pass == PASS_HEADER)
		label = inert_width(name) + (*unit ? inert_width(unit) + 3 : 0);
	if (is_new)
		vector_push(&printer->widths, MAX(label, width_min));
	size_t *width = &printer->widths.items[line->column++];
	line->grew |= is_new || length > *width;
	if (length > *width)
		*width = length + GROWTH;
	if (line->pass == PASS_CELLS) {
		output_repeat(output, ' ', *width - length);
		output_bytes(output, line->cell, length);
	} else if (line->pass == PASS_HEADER) {
		output_repeat(output, ' ', *width - label);
		output_inert(output, name);
		output_string(output, *unit ? " (" : "");
		output_inert(output, unit);
		output_string(output, *unit ? ")" : "");
	}
	if (line->pass != PASS_MEASURE)
		output_repeat(output, ' ', COLUMN_GAP);
}

static char *put_in_unit(char *at, const struct event *event, double count)
{
	if (is_in_ns(event))
		return put_fixed(at, count / (double)NS_PER_MS, CLOCK_DECIMALS);
	return event->scale == 1 ? put_fixed(at, count, 0)
				 : put_significant(at, count * event->scale, 6);
}

/* A person wants to see how much is held, rather than how that changed. */
static char *put_level(const struct interval_line *line, char *at, const struct event *event)
{
	uint32_t index = (uint32_t)(event - line->printer->events);
	uint64_t level = line->printer->levels.items[index];
	if (!has_level(line->printer, index, level))
		return stpcpy(at, "-");
	return level > INT64_MAX ? put_in_unit(stpcpy(at, "-"), event, (double)-level)
				 : put_in_unit(at, event, (double)level);
}

static void add_amount(struct interval_line *line, const struct event *event,
		       const struct interval_amount *amount)
{
	char *at = line->cell;
	if (!is_counted(amount))
		*at++ = '-';
	else if (amount->is_signed)
		at = put_level(line, at, event);
	else if (event->scale == 1 && !is_in_ns(event))
		at = put_decimal(at, amount->count);
	else
		at = put_in_unit(at, event, (double)amount->count);
	if (is_estimated(amount))
		at = put_in_unit(stpcpy(at, " ~"), event, estimate_of(amount));
	add_cell(line, event->name,
		 amount->is_signed		   ? "held"
		 : is_in_ns(event)		   ? "ms"
		 : strcmp(event->unit, BYTES_UNIT) ? event->unit
						   : "",
		 COUNT_WIDTH, at);
}

static void add_id(struct interval_line *line, const char *name, int32_t id)
{
	add_cell(line, name, "", ID_WIDTH,
		 id == UNKNOWN_ID ? stpcpy(line->cell, "-")
				  : put_decimal(line->cell, (uint32_t)id));
}

static void add_cells(struct interval_line *line, enum pass pass, const struct interval *row)
{
	struct interval_printer *printer = line->printer;
	line->pass = pass;
	line->column = 0;
	if (!row->is_part || printer->layout.step_ns)
		add_cell(line, "time", "s", COUNT_WIDTH,
			 put_fixed(line->cell, (double)row->elapsed_ns / (double)NS_PER_S,
				   TIME_DECIMALS));
	if (printer->layout.by_cpu)
		add_id(line, "cpu", row->cpu);
	if (printer->layout.by_thread || row->is_part)
		add_id(line, "tid", row->tid);
	for (uint32_t event = 0; event < printer->event_count; event++)
		if (!printer->events[event].unavailable)
			add_amount(line, &printer->events[event], &row->amounts[event]);
	vector_for_each(number, &printer->shown_metrics) {
		const struct metric *metric = &printer->metrics.items[*number];
		add_cell(line, metric->name, "", COUNT_WIDTH,
			 stpcpy(line->cell,
				format_interval_metric(printer, metric, row->amounts).text));
	}
	struct metric_row shares = metrics_of_interval(printer, row);
	if (has_topdown(&printer->metrics))
		add_cell(line, "top-down", "", TOPDOWN_BAR_WIDTH,
			 stpcpy(line->cell, topdown_bar(&shares).text));
}

static void print_name(struct interval_printer *printer, const struct interval *row,
		       const char *name)
{
	struct output *output = printer->output;
	size_t used = STATE_WIDTH + COLUMN_GAP, columns = printer->destination->columns;
	vector_for_each(width, &printer->widths)
		used += *width + COLUMN_GAP;
	output_repeat(output, ' ',
		      STATE_WIDTH + COLUMN_GAP - strlen(interval_state_name(row->state)));
	if (columns)
		output_inert_within(
			output, name,
			MAX(subtract_or_zero(columns, used), UINT64_C(2) * COUNT_WIDTH));
	else
		output_inert(output, name);
}

static void print_line(struct interval_printer *printer, const struct interval *row,
		       bool with_header)
{
	struct output *output = printer->output;
	struct interval_line line = { printer };
	add_cells(&line, PASS_MEASURE, row);
	if (line.grew || with_header) {
		set_style(printer->destination, STYLE_BOLD);
		add_cells(&line, PASS_HEADER, row);
		output_string(output, row->is_part		      ? "state  comm"
				      : printer->layout.with_function ? "state  symbol"
								      : "state");
		set_style(printer->destination, STYLE_PLAIN);
		output_char(output, '\n');
	}
	if (row->state != STATE_RAN)
		set_style(printer->destination,
			  row->state == STATE_IDLE ? STYLE_DIM : STYLE_YELLOW);
	add_cells(&line, PASS_CELLS, row);
	output_string(output, interval_state_name(row->state));
	if (row->state != STATE_RAN)
		set_style(printer->destination, STYLE_PLAIN);
	if (row->symbol || row->is_part)
		print_name(printer, row, row->symbol ?: row->comm);
	output_char(output, '\n');
}

/* All are measured first, so that they share one header. */
static void print_parts(struct interval_printer *printer)
{
	size_t count;
	const struct interval *parts = take_held_rows(printer, &count);
	struct interval_line line = { printer };
	for (size_t i = 0; i < count; i++)
		add_cells(&line, PASS_MEASURE, &parts[i]);
	for (size_t i = 0; i < count; i++)
		print_line(printer, &parts[i], !i && line.grew);
}

static void print_row(struct interval_printer *printer, const struct interval *row)
{
	if (printer->layout.with_parts)
		print_parts(printer);
	else
		print_line(printer, row, false);
}

static void print_total(struct interval_printer *printer, const struct interval *total,
			const struct findings *findings)
{
	print_parts(printer);
	print_text_total(printer, total, findings);
}

const struct interval_syntax text_intervals = { print_row, print_total };
