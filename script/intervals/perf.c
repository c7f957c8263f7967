/* Intervals in the columns of perf stat -x: a line for each event, with its count scaled. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/files.h"
#include "script/intervals/printer.h"

static void print_value(struct output *output, const struct event *event,
			const struct interval_amount *amount)
{
	if (event->unavailable)
		output_string(output, "<not supported>");
	else if (!is_counted(amount))
		output_string(output, "<not counted>");
	else if (is_in_ns(event))
		output_printf(output, "%.2f", estimate_of(amount) / (double)NS_PER_MS);
	else if (event->scale != 1)
		output_printf(output, "%.2f", estimate_of(amount) * event->scale);
	else if (is_estimated(amount) || amount->is_signed)
		output_printf(output, "%.0f", estimate_of(amount));
	else
		output_u64(output, amount->count);
}

static void print_derived(struct interval_printer *printer, double value, const char *unit)
{
	if (isfinite(value))
		output_printf(printer->output, "%.3f", value);
	output_string(printer->output, printer->layout.separator);
	if (isfinite(value))
		output_inert(printer->output, unit);
	output_char(printer->output, '\n');
}

/* For each second of CPU time, if a clock tells that. */
static void print_rate(struct interval_printer *printer, const struct interval *row, uint32_t event)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double per_ns = NAN;
	for (uint32_t clock = 0; clock < printer->event_count; clock++)
		if (printer->events[clock].flags & EVENT_CLOCK && is_counted(&row->amounts[clock]))
			per_ns = interval_ratio(event, clock, printer->events, row->amounts);
	if (starts_with(printer->events[event].name, "cycles")) {
		print_derived(printer, per_ns, "GHz");
		return;
	}
	double rate = per_ns * NS_PER_S;
	size_t unit = 0;
	for (; rate >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		rate /= 1000;
	print_derived(printer, rate, units[unit]);
}

/* Each built-in metric stands beside its numerator. */
static void print_beside(struct interval_printer *printer, const struct interval *row,
			 uint32_t event)
{
	const struct interval_amount *amount = &row->amounts[event];
	vector_for_each(metric, &printer->metrics)
		if (metric->built_in && metric->events.items[0] == event) {
			bool is_ipc = starts_with(metric->name, "ipc");
			print_derived(printer,
				      interval_metric(metric, printer->events, row->amounts, NULL) *
					      (metric->percent ? 100 : 1),
				      is_ipc ? "insn per cycle" : metric->name);
			return;
		}
	if (!is_counted(amount))
		print_derived(printer, NAN, "");
	else if (printer->events[event].flags & EVENT_CLOCK)
		print_derived(printer, estimate_of(amount) / (double)row->interval_ns,
			      "CPUs utilized");
	else
		print_rate(printer, row, event);
}

static void print_place(struct interval_printer *printer, const struct interval *row)
{
	const char *separator = printer->layout.separator;
	if (printer->layout.step_ns)
		output_printf(printer->output, "%6" PRIu64 ".%09" PRIu64 "%s",
			      row->elapsed_ns / NS_PER_S, row->elapsed_ns % NS_PER_S, separator);
	if (printer->layout.by_cpu)
		output_printf(printer->output, "CPU%d%s", row->cpu, separator);
	if (row->is_part) {
		/* The name is the workload's, and must not add a column. */
		char comm[COMM_BYTES];
		memcpy(comm, row->comm, sizeof(comm));
		for (char *at = comm; (at = strpbrk(at, separator));)
			*at++ = '_';
		output_inert(printer->output, comm);
		output_printf(printer->output, "-%d%s", row->tid, separator);
	}
}

static void print_cell(struct interval_printer *printer, const char *text)
{
	output_string(printer->output, printer->layout.separator);
	output_inert(printer->output, text);
}

static void print_event(struct interval_printer *printer, const struct interval *row,
			uint32_t index)
{
	const struct interval_layout *layout = &printer->layout;
	const struct event *event = &printer->events[index];
	const struct interval_amount *amount = &row->amounts[index];
	print_place(printer, row);
	print_value(printer->output, event, amount);
	print_cell(printer, is_in_ns(event) ? "msec" : event->unit);
	print_cell(printer, layout->perf_names ? layout->perf_names[index] : event->name);
	if (layout->cgroup)
		print_cell(printer, layout->cgroup);
	if (row->runs > 1)
		output_printf(printer->output, "%s%.2f%%", layout->separator,
			      100 * amount->standard_error);
	output_printf(printer->output, "%s%" PRIu64 "%s%.2f%s", layout->separator,
		      amount->running_ns, layout->separator,
		      event->unavailable ? 100 : 100 * amount->coverage, layout->separator);
	print_beside(printer, row, index);
}

static void print_metric(struct interval_printer *printer, const struct interval *row,
			 const struct metric *metric)
{
	print_place(printer, row);
	for (int empty = 5 + !!printer->layout.cgroup + (row->runs > 1); empty; empty--)
		print_cell(printer, "");
	print_derived(printer, interval_metric(metric, printer->events, row->amounts, NULL),
		      metric->name);
}

/* perf goes through all CPUs or threads for one event before it turns to the next. */
static void print_together(struct interval_printer *printer, const struct interval *rows,
			   size_t count)
{
	for (uint32_t event = 0; event < printer->event_count; event++)
		for (size_t i = 0; i < count; i++)
			print_event(printer, &rows[i], event);
	vector_for_each(metric, &printer->metrics)
		for (size_t i = 0; !metric->built_in && i < count; i++)
			print_metric(printer, &rows[i], metric);
}

static void print_row(struct interval_printer *printer, const struct interval *row)
{
	if (!printer->layout.with_parts)
		hold_row(printer, row);
	if (printer->layout.by_cpu && printer->held_rows.count < printer->layout.cpu_count)
		return;
	size_t count;
	const struct interval *rows = take_held_rows(printer, &count);
	print_together(printer, rows, count);
}

/* A script that sums the lines would count a total after rows twice. */
static void print_total(struct interval_printer *printer, const struct interval *total,
			const struct findings *findings)
{
	(void)findings;
	if (printer->layout.with_parts)
		print_row(printer, total);
	else if (!printer->rows)
		print_together(printer, total, 1);
}

const struct interval_syntax perf_intervals = { print_row, print_total };
