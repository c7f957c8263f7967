#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "base/sparkline.h"
#include "query/splitter.h"
#include "script/intervals/printer.h"

enum {
	BUCKETS = 1024,
	CELLS_MAX = 60,
	CELLS_MIN = 10,
	RANGE_WIDTH = 26,
};

void sparklines_deinit(struct sparklines *sparklines)
{
	vector_deinit(&sparklines->sums);
}

static void add_sum(struct sparkline_sum *sum, struct sparkline_sum more)
{
	sum->estimate += more.estimate;
	sum->slots += more.slots;
}

static void halve(struct sparklines *sparklines, size_t events)
{
	struct sparkline_sum *sums = sparklines->sums.items;
	for (size_t at = events; at < BUCKETS * events; at++) {
		add_sum(&sums[at / events / 2 * events + at % events], sums[at]);
		sums[at] = (struct sparkline_sum){ 0 };
	}
	sparklines->halvings++;
}

void sparklines_add(struct interval_printer *printer, const struct interval *row)
{
	struct sparklines *sparklines = &printer->sparklines;
	size_t events = printer->event_count;
	uint64_t step_ns = printer->layout.step_ns, began_ns = row->elapsed_ns - row->interval_ns;
	if (!printer->rows) {
		vector_resize(&sparklines->sums, BUCKETS * events);
		sparklines->origin_ns = began_ns;
	}
	struct slices steps = { sparklines->origin_ns, step_ns };
	uint64_t from = step_ns ? slice_at(steps, began_ns) : printer->rows;
	uint64_t to = step_ns ? slice_at(steps, row->elapsed_ns) : 0;
	to = MAX(to, from + 1);
	sparklines->slots = MAX(sparklines->slots, to);
	while ((to - 1) >> sparklines->halvings >= BUCKETS)
		halve(sparklines, events);
	/* A late row is spread evenly over the slots that it spans. */
	for (uint64_t at = from, next; at < to; at = next) {
		uint64_t bucket = at >> sparklines->halvings;
		next = MIN(to, (bucket + 1) << sparklines->halvings);
		double slots = (double)(next - at), share = slots / (double)(to - from);
		for (size_t event = 0; event < events; event++) {
			const struct interval_amount *amount = &row->amounts[event];
			double part =
				amount->is_signed
					? (double)(int64_t)printer->levels.items[event] * slots
					: estimate_of(amount) * share;
			if (is_counted(amount) &&
			    has_level(printer, (uint32_t)event, printer->levels.items[event]))
				add_sum(&sparklines->sums.items[bucket * events + event],
					(struct sparkline_sum){ part, slots });
		}
	}
}

struct picture {
	struct interval_printer *printer;
	const struct interval_amount *total; /* it decides which metrics are sound */
	size_t name_width, cells;
	double *means; /* of a row, for each cell and event; NaN where it was not counted */
};

static void draw(const struct picture *picture, const char *name, const double *values,
		 double *lowest, double *highest)
{
	struct output *output = picture->printer->output;
	*lowest = *highest = NAN;
	for (size_t cell = 0; cell < picture->cells; cell++) {
		*lowest = fmin(*lowest, values[cell]);
		*highest = fmax(*highest, values[cell]);
	}
	output_repeat(output, ' ', picture->name_width - output_inert(output, name) + 2);
	double base = fmin(*lowest, 0), span = *highest - base;
	for (size_t cell = 0; cell < picture->cells; cell++) {
		double height = span > 0 ? (values[cell] - base) / span : 0;
		output_string(output, sparkline_cell(values[cell], height));
	}
}

static void print_range(struct output *output, bool known, const char *lowest, const char *highest)
{
	AUTO_FREE char *range = xasprintf("  %s to %s", lowest, highest);
	output_inert(output, known ? range : "");
	output_char(output, '\n');
}

static void draw_event(const struct picture *picture, uint32_t index)
{
	const struct interval_printer *printer = picture->printer;
	const struct event *event = &printer->events[index];
	double values[CELLS_MAX], lowest, highest;
	for (size_t cell = 0; cell < picture->cells; cell++)
		values[cell] = picture->means[cell * printer->event_count + index];
	draw(picture, event->name, values, &lowest, &highest);
	print_range(printer->output, !isnan(lowest),
		    format_in_unit(event, isnan(lowest) ? 0 : lowest).text,
		    format_in_unit(event, isnan(highest) ? 0 : highest).text);
}

static void draw_metric(const struct picture *picture, const struct metric *metric)
{
	struct interval_printer *printer = picture->printer;
	double values[CELLS_MAX], lowest, highest;
	for (size_t cell = 0; cell < picture->cells; cell++)
		values[cell] = interval_metric(metric, printer->events, picture->total,
					       picture->means + cell * printer->event_count);
	draw(picture, metric->name, values, &lowest, &highest);
	print_range(printer->output, !isnan(lowest), format_metric(metric, lowest).text,
		    format_metric(metric, highest).text);
}

static void find_means(const struct picture *picture, uint64_t buckets_each, size_t cell)
{
	const struct sparklines *sparklines = &picture->printer->sparklines;
	size_t events = picture->printer->event_count;
	uint64_t first = cell * buckets_each, end = MIN(first + buckets_each, (uint64_t)BUCKETS);
	uint64_t slots = MIN(end << sparklines->halvings, sparklines->slots) -
			 (first << sparklines->halvings);
	for (size_t event = 0; event < events; event++) {
		struct sparkline_sum sum = { 0 };
		for (uint64_t bucket = first; bucket < end; bucket++)
			add_sum(&sum, sparklines->sums.items[bucket * events + event]);
		picture->means[cell * events + event] =
			sum.slots > 0 ? sum.estimate / fmin(sum.slots, (double)slots) : NAN;
	}
}

static size_t widest_name(const struct interval_printer *printer)
{
	size_t width = 0;
	for (uint32_t event = 0; event < printer->event_count; event++)
		if (!printer->events[event].unavailable)
			width = MAX(width, inert_width(printer->events[event].name));
	vector_for_each(metric, &printer->shown_metrics)
		width = MAX(width, inert_width(printer->metrics.items[*metric].name));
	return width;
}

void sparklines_print(struct interval_printer *printer, const struct interval *total)
{
	const struct sparklines *sparklines = &printer->sparklines;
	if (!sparklines->slots)
		return;
	struct picture picture = { printer, total->amounts, widest_name(printer) };
	size_t columns = printer->destination->columns, room = CELLS_MAX;
	if (columns)
		room = MIN(room, MAX(subtract_or_zero(columns, picture.name_width + RANGE_WIDTH),
				     (uint64_t)CELLS_MIN));
	uint64_t buckets = ((sparklines->slots - 1) >> sparklines->halvings) + 1;
	uint64_t buckets_each = howmany(buckets, room);
	picture.cells = howmany(buckets, buckets_each);
	picture.means =
		arena_alloc(&printer->arena, picture.cells * printer->event_count * sizeof(double));
	for (size_t cell = 0; cell < picture.cells; cell++)
		find_means(&picture, buckets_each, cell);

	uint64_t rows_each = buckets_each << sparklines->halvings;
	if (rows_each == 1)
		output_string(printer->output, "\nEach bar is one interval");
	else
		output_printf(printer->output, "\nEach bar is the mean of %" PRIu64 " intervals",
			      rows_each);
	output_string(printer->output, printer->layout.by_cpu ? ", over all CPUs\n" : "\n");
	for (uint32_t event = 0; event < printer->event_count; event++)
		if (!printer->events[event].unavailable)
			draw_event(&picture, event);
	vector_for_each(metric, &printer->shown_metrics)
		draw_metric(&picture, &printer->metrics.items[*metric]);
}
