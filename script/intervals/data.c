/* Intervals as CSV and as JSON Lines. */
#include "script/intervals/printer.h"

#include <math.h>

static void write_counts(struct interval_printer *printer, const struct interval_amount *amounts)
{
	struct data_writer *writer = &printer->writer;
	open_group(writer, "counts", GROUP_BARE_LABELS);
	for (uint32_t i = 0; i < printer->event_count; i++)
		write_value(
			writer, printer->events[i].name,
			is_counted(&amounts[i])
				? count_as_value(event_kind(&printer->events[i]), amounts[i].count)
				: NULL_VALUE);
	close_group(writer);
	open_group(writer, "metrics", GROUP_BARE_LABELS | GROUP_OPTIONAL);
	vector_for_each(shown, &printer->shown_metrics) {
		const struct metric *metric = &printer->metrics.items[*shown];
		write_real(writer, metric->name,
			   interval_metric(metric, printer->events, amounts, NULL));
	}
	close_group(writer);
	if (writer->format == DATA_CSV && !printer->layout.with_estimates)
		return;
	open_group(writer, "estimates", GROUP_OPTIONAL);
	for (uint32_t i = 0; i < printer->event_count; i++)
		write_value(writer, printer->events[i].name,
			    is_estimated(&amounts[i]) ? ROUNDED_VALUE(estimate_of(&amounts[i]))
						      : ABSENT_VALUE);
	close_group(writer);
}

static void write_levels(struct interval_printer *printer, const struct interval_amount *amounts,
			 bool is_total)
{
	open_group(&printer->writer, "levels", GROUP_OPTIONAL);
	for (uint32_t i = 0; i < printer->event_count; i++) {
		uint64_t level = is_total ? amounts[i].count : printer->levels.items[i];
		if (amounts[i].is_signed)
			write_value(&printer->writer, printer->events[i].name,
				    is_counted(&amounts[i]) && has_level(printer, i, level)
					    ? count_as_value(EVENT_KIND_SIGNED, level)
					    : NULL_VALUE);
	}
	close_group(&printer->writer);
}

static void write_factors(struct interval_printer *printer, const struct interval_amount *amounts)
{
	struct data_writer *writer = &printer->writer;
	open_group(writer, "coverage", GROUP_OPTIONAL);
	for (uint32_t i = 0; i < printer->event_count; i++)
		if (is_counted(&amounts[i]) && amounts[i].coverage != 1)
			write_real(writer, printer->events[i].name, amounts[i].coverage);
	close_group(writer);
	open_group(writer, "scale", GROUP_OPTIONAL);
	for (uint32_t i = 0; i < printer->event_count; i++)
		if (printer->events[i].scale != 1)
			write_value(writer, printer->events[i].name,
				    EXACT_VALUE(printer->events[i].scale));
	close_group(writer);
}

static void write_parts(struct interval_printer *printer)
{
	struct data_writer *writer = &printer->writer;
	size_t count;
	const struct interval *parts = take_held_rows(printer, &count);
	if (!count)
		return;
	open_list(writer, "threads");
	for (const struct interval *part = parts; part < parts + count; part++) {
		open_object(writer, NULL);
		write_value(writer, "tid", id_value(part->tid));
		write_text(writer, "comm", part->comm);
		write_counts(printer, part->amounts);
		write_factors(printer, part->amounts);
		close_object(writer);
	}
	close_list(writer);
}

/* Only the total has `findings`. */
static void write_line(struct interval_printer *printer, const struct interval *row,
		       const struct findings *findings)
{
	struct data_writer *writer = &printer->writer;
	open_object(writer, NULL);
	write_text(writer, "kind", findings ? "total" : "interval");
	write_number(writer, "elapsed_ns", row->elapsed_ns);
	write_number(writer, "interval_ns", row->interval_ns);
	write_text(writer, "state", interval_state_name(row->state));
	if (printer->layout.by_cpu)
		write_value(writer, "cpu", id_value(row->cpu));
	if (printer->layout.by_thread)
		write_value(writer, "tid", id_value(row->tid));
	if (printer->layout.with_function) {
		write_text(writer, "symbol", row->symbol);
		write_text(writer, "object", row->object);
	}
	write_counts(printer, row->amounts);
	write_levels(printer, row->amounts, findings);
	if (row->runs) {
		write_number(writer, "runs", row->runs);
		open_group(writer, "standard_errors", 0);
		for (uint32_t i = 0; i < printer->event_count; i++)
			write_real(writer, printer->events[i].name,
				   is_counted(&row->amounts[i]) ? row->amounts[i].standard_error
								: NAN);
		write_real(writer, "wall-time", row->standard_error);
		close_group(writer);
	}
	if (writer->format == DATA_JSONL) {
		write_factors(printer, row->amounts);
		write_parts(printer);
		if (findings)
			write_findings(writer, findings);
	}
	close_object(writer);
}

static void print_line(struct interval_printer *printer, const struct interval *row,
		       const struct findings *findings)
{
	if (wants_header(&printer->writer))
		write_line(printer, row, findings);
	write_line(printer, row, findings);
}

static void print_row(struct interval_printer *printer, const struct interval *row)
{
	print_line(printer, row, NULL);
}

const struct interval_syntax data_intervals = { print_row, print_line };
