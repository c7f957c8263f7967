/* The total as text: a line for each event and metric. */
#include <math.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/table.h"
#include "script/intervals/printer.h"

enum {
	VALUE_WIDTH = 18,
	/* Of the words and figures around the command. */
	TITLE_WIDTH = 24,
	TITLE_OF_RUNS_WIDTH = 48,
	SUBJECT_WIDTH_MIN = 16,
};

static const double MOSTLY_IDLE_CPUS = 0.5;

static void print_value(struct output *output, const char *value, const char *name)
{
	output_repeat(output, ' ', subtract_or_zero(VALUE_WIDTH, inert_width(value)));
	output_inert(output, value);
	output_string(output, "  ");
	output_inert(output, name);
}

static char *remark_on(const struct event *event, const struct interval_amount *amount,
		       uint64_t wall_ns)
{
	if (isnan(amount->coverage))
		return xstrdup("may have missed a part of the time");
	if (is_estimated(amount))
		return xasprintf("estimate ~%s, counted %.1f%% of the time",
				 format_in_unit(event, estimate_of(amount)).text,
				 100 * amount->coverage);
	if (amount->is_signed)
		return xstrdup(event->flags & EVENT_WEIGHED ? "an estimate" : "as last read");
	double rate = (double)amount->count / (double)wall_ns;
	if (event->flags & EVENT_CLOCK)
		return xasprintf("%.3f CPUs", rate);
	return xasprintf("%s a second", format_in_unit(event, rate * NS_PER_S).text);
}

static void print_event(struct interval_printer *printer, const struct interval *total,
			uint32_t index, size_t name_width)
{
	struct output *output = printer->output;
	const struct event *event = &printer->events[index];
	const struct interval_amount *amount = &total->amounts[index];
	double count = count_as_real(event_kind(event), amount->count);
	if (!is_counted(amount) || !has_level(printer, index, amount->count)) {
		print_value(output, "unavailable", event->name);
		return;
	}
	if (is_in_ns(event)) {
		output_printf(output, "%*.3f ms  ", VALUE_WIDTH - 3, count / NS_PER_MS);
		output_inert(output, event->name);
	} else {
		bool is_whole = !*event->unit || !strcmp(event->unit, BYTES_UNIT);
		struct short_text value = event->scale == 1 && is_whole && count >= 0
						  ? format_count(amount->count)
						  : format_in_unit(event, count);
		print_value(output, value.text, event->name);
	}
	if (amount->coverage == 1 && (!amount->count || !total->interval_ns))
		return;
	output_repeat(output, ' ', name_width - inert_width(event->name) + 2);
	AUTO_FREE char *remark = remark_on(event, amount, total->interval_ns);
	output_inert(output, remark);
	if (total->runs > 1)
		output_printf(output, "  (+- %.2f%%)", 100 * amount->standard_error);
}

static void print_title(struct interval_printer *printer, const struct interval *total)
{
	const struct description *description = printer->layout.description;
	struct output *output = printer->output;
	set_style(printer->destination, STYLE_BOLD);
	if (total->runs > 1)
		output_printf(output, "\nMean of %s runs of ", format_count(total->runs).text);
	else
		output_string(output, "\nTotal of ");
	size_t columns = printer->destination->columns;
	size_t beside = total->runs > 1 ? TITLE_OF_RUNS_WIDTH : TITLE_WIDTH;
	output_inert_within(
		output, *description->target ? description->target : description->command,
		columns ? MAX(subtract_or_zero(columns, beside), SUBJECT_WIDTH_MIN) : SIZE_MAX);
	output_printf(output, ", over %s", format_duration(total->interval_ns).text);
	if (total->runs > 1)
		output_printf(output, " (+- %.2f%%)", 100 * total->standard_error);
	/* A filter may have left out all that a recording shows of the target's work. */
	if (total->state == STATE_IDLE && total->interval_ns)
		output_string(output, printer->layout.with_function
					      ? ": idle, there is no readout"
					      : ": idle, the target did not run");
	set_style(printer->destination, STYLE_PLAIN);
	output_char(output, '\n');
}

/* The mean number of CPUs that a command kept busy, or NaN. A whole CPU's clock runs while idle. */
static double busy_cpus(const struct interval_printer *printer, const struct interval *total)
{
	if (*printer->layout.description->target || !total->interval_ns)
		return NAN;
	for (uint32_t i = 0; i < printer->event_count; i++)
		if (printer->events[i].flags & EVENT_CLOCK && is_counted(&total->amounts[i]) &&
		    total->amounts[i].coverage == 1)
			return (double)total->amounts[i].count / (double)total->interval_ns;
	return NAN;
}

static bool is_for_a_person(const struct interval_printer *printer)
{
	return printer->layout.is_of_stat && printer->destination->columns &&
	       printer->layout.format == INTERVALS_TEXT;
}

char *interval_next_command(const struct interval_printer *printer, const struct interval *total)
{
	const struct description *description = printer->layout.description;
	if (!is_for_a_person(printer))
		return NULL;
	return xasprintf("leadsamp record %s%s%s",
			 busy_cpus(printer, total) < MOSTLY_IDLE_CPUS ? "--off-cpu " : "",
			 *description->target ? description->target : "-- ",
			 *description->target ? "" : description->command);
}

void print_text_total(struct interval_printer *printer, const struct interval *total,
		      const struct findings *findings)
{
	(void)findings;
	struct output *output = printer->output;
	print_title(printer, total);
	double cpus = is_for_a_person(printer) ? busy_cpus(printer, total) : NAN;
	if (cpus < MOSTLY_IDLE_CPUS)
		output_printf(output, "It was off the CPUs for at least %.0f%% of that time.\n",
			      floor(100 * (1 - cpus)));
	else if (!isnan(cpus))
		output_printf(output, "It kept %.2f CPUs busy on average.\n", cpus);
	size_t name_width = 0;
	for (uint32_t event = 0; event < printer->event_count; event++)
		name_width = MAX(name_width, inert_width(printer->events[event].name));
	for (uint32_t event = 0; event < printer->event_count; event++) {
		print_event(printer, total, event, name_width);
		output_char(output, '\n');
	}
	vector_for_each(number, &printer->shown_metrics) {
		const struct metric *metric = &printer->metrics.items[*number];
		print_value(output, format_interval_metric(printer, metric, total->amounts).text,
			    metric->name);
		output_char(output, '\n');
	}
	struct metric_row row = metrics_of_interval(printer, total);
	AUTO_FREE char *verdict = topdown_verdict(&row);
	if (verdict)
		output_printf(output, "\n%s  %s\n%s\n", topdown_bar(&row).text, topdown_key,
			      verdict);
}
