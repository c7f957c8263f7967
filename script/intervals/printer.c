#include "script/intervals/printer.h"
#include "query/ratios.h"

#include <math.h>
#include <stdio.h>

static const struct interval_syntax *const syntaxes[] = {
	[INTERVALS_TEXT] = &text_intervals,
	[INTERVALS_CSV] = &data_intervals,
	[INTERVALS_JSONL] = &data_intervals,
	[INTERVALS_PERF] = &perf_intervals,
};

const char *interval_state_name(enum interval_state state)
{
	static const char *const names[] = { "ran", "idle", "late", "off" };
	return names[state];
}

static bool is_worth_showing(const struct interval_printer *printer, const struct metric *metric)
{
	vector_for_each(event, &metric->events)
		if (metric->built_in && printer->events[*event].unavailable)
			return false;
	return true;
}

static struct error *refuse_taken_names(const metric_vector *metrics)
{
	static const char *const taken[] = { "kind", "elapsed_ns", "interval_ns", "state",
					     "cpu",  "tid",	   "symbol",	  "object" };
	vector_for_each(metric, metrics)
		for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
			if (!metric->carried && !strcmp(metric->name, taken[i]))
				return error_usage(
					"--metric: a column is already called '%s'; choose "
					"another name",
					metric->name);
	return NULL;
}

struct error *interval_printer_create(const struct interval_layout *layout,
				      struct destination *destination,
				      struct interval_printer **result)
{
	AUTO_DESTROY(interval_printer) *printer = xmalloc(sizeof(*printer));
	*printer = (struct interval_printer){
		.layout = *layout,
		.destination = destination,
		.output = &destination->output,
		.writer = data_writer_to(&destination->output,
					 layout->format == INTERVALS_CSV ? DATA_CSV : DATA_JSONL),
		.events = layout->description->events.items,
		.event_count = (uint32_t)layout->description->events.count,
	};
	vector_resize(&printer->levels, printer->event_count);
	printer->layout.with_sparklines &= layout->format == INTERVALS_TEXT;
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(event, &layout->description->events)
		vector_push(&names, event->name);
	TRY(metrics_of_recording(&printer->metrics, &names, layout->description, layout->metrics));
	TRY(refuse_taken_names(&printer->metrics));
	for (uint32_t metric = 0; metric < printer->metrics.count; metric++)
		if (is_worth_showing(printer, &printer->metrics.items[metric]))
			vector_push(&printer->shown_metrics, metric);
	*result = TAKE(printer);
	return NULL;
}

void interval_printer_destroy(struct interval_printer *printer)
{
	if (!printer)
		return;
	metrics_deinit(&printer->metrics);
	vector_deinit(&printer->shown_metrics);
	vector_deinit(&printer->levels);
	vector_deinit(&printer->widths);
	vector_deinit(&printer->held_rows);
	vector_deinit(&printer->held_amounts);
	sparklines_deinit(&printer->sparklines);
	arena_deinit(&printer->arena);
	free(printer);
}

void hold_row(struct interval_printer *printer, const struct interval *row)
{
	vector_push(&printer->held_rows, *row);
	vector_append(&printer->held_amounts, row->amounts, printer->event_count);
}

const struct interval *take_held_rows(struct interval_printer *printer, size_t *count)
{
	*count = printer->held_rows.count;
	for (size_t i = 0; i < *count; i++)
		printer->held_rows.items[i].amounts =
			printer->held_amounts.items + i * printer->event_count;
	printer->held_rows.count = printer->held_amounts.count = 0;
	return printer->held_rows.items;
}

void interval_print(struct interval_printer *printer, const struct interval *row)
{
	if (row->is_part) {
		if (printer->layout.format != INTERVALS_CSV)
			hold_row(printer, row);
		return;
	}
	for (uint32_t event = 0; event < printer->event_count; event++)
		printer->levels.items[event] += row->amounts[event].count;
	syntaxes[printer->layout.format]->row(printer, row);
	if (printer->layout.with_sparklines)
		sparklines_add(printer, row);
	printer->rows++;
}

void interval_print_total(struct interval_printer *printer, const struct interval *total,
			  const struct findings *findings)
{
	struct interval whole = *total;
	whole.cpu = whole.tid = UNKNOWN_ID;
	syntaxes[printer->layout.format]->total(printer, &whole, findings);
	if (printer->layout.with_sparklines)
		sparklines_print(printer, total);
}

static double metric_of_interval(const void *events, const void *amounts,
				 const struct metric *metric)
{
	return interval_metric(metric, events, amounts, NULL);
}

static bool is_approximate(const void *events, const void *amounts, const struct metric *metric)
{
	(void)events;
	vector_for_each(event, &metric->events)
		if (((const struct interval_amount *)amounts)[*event].coverage != 1)
			return true;
	return false;
}

struct metric_row metrics_of_interval(const struct interval_printer *printer,
				      const struct interval *row)
{
	return (struct metric_row){ &printer->metrics, metric_of_interval, printer->events,
				    row->amounts, is_approximate };
}

struct short_text format_interval_metric(struct interval_printer *printer,
					 const struct metric *metric,
					 const struct interval_amount *amounts)
{
	double value = interval_metric(metric, printer->events, amounts, NULL);
	struct short_text plain = format_metric(metric, value), marked;
	if (isnan(value) || !is_approximate(NULL, amounts, metric))
		return plain;
	snprintf(marked.text, sizeof(marked.text), "~%.30s", plain.text);
	return marked;
}

struct short_text format_in_unit(const struct event *event, double count)
{
	struct short_text result;
	if (count < 0) {
		snprintf(result.text, sizeof(result.text), "-%.30s",
			 format_in_unit(event, -count).text);
		return result;
	}
	uint64_t whole = (uint64_t)fmin(round(count), 0x1p63);
	if (event->scale == 1 && !strcmp(event->unit, BYTES_UNIT))
		return format_size(whole);
	if (is_in_ns(event))
		return format_duration(whole);
	if (event->scale != 1 || *event->unit)
		snprintf(result.text, sizeof(result.text), "%.6g %.16s", count * event->scale,
			 event->unit);
	else if (count < 10 && count != (double)whole)
		snprintf(result.text, sizeof(result.text), "%.2g", count);
	else
		result = format_count(whole);
	return result;
}
