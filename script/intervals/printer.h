/* What the formats of an interval printer share. */
#pragma once

#include "base/data_writer.h"
#include "base/metric.h"
#include "query/topdown.h"
#include "script/intervals/interval.h"
#include "script/intervals/sparklines.h"

struct interval_printer {
	struct interval_layout layout;
	struct destination *destination;
	struct output *output;
	const struct event *events;
	uint32_t event_count;
	metric_vector metrics;
	u32_vector shown_metrics; /* all but built-in ones of events that are unavailable */
	uint64_t rows; /* printed so far */
	u64_vector levels; /* by event: the sum of those rows, for a signed one */
	struct data_writer writer; /* CSV and JSON Lines */
	VECTOR(size_t) widths; /* text: of the columns, as the last header had them */
	/* Parts until their whole comes, and for perf's columns rows until every CPU has one. */
	VECTOR(struct interval) held_rows;
	VECTOR(struct interval_amount) held_amounts;
	struct sparklines sparklines;
	struct arena arena;
};

struct interval_syntax {
	void (*row)(struct interval_printer *printer, const struct interval *row);
	void (*total)(struct interval_printer *printer, const struct interval *total,
		      const struct findings *findings);
};

extern const struct interval_syntax text_intervals, data_intervals, perf_intervals;

void hold_row(struct interval_printer *printer, const struct interval *row);
/* Empties the held rows. They, and the `*count` of them, last until another is held. */
const struct interval *take_held_rows(struct interval_printer *printer, size_t *count);

const char *interval_state_name(enum interval_state state);

static inline bool is_in_ns(const struct event *event)
{
	return event->scale == 1 && !strcmp(event->unit, "ns");
}

struct metric_row metrics_of_interval(const struct interval_printer *printer,
				      const struct interval *row);
/* For text: with a ~ if it rests on an estimate. */
struct short_text format_interval_metric(struct interval_printer *printer,
					 const struct metric *metric,
					 const struct interval_amount *amounts);
/* For text: a count in the event's unit, such as 1,234 or 1.25 ms. */
struct short_text format_in_unit(const struct event *event, double count);

void print_text_total(struct interval_printer *printer, const struct interval *total,
		      const struct findings *findings);

static inline bool has_level(const struct interval_printer *printer, uint32_t event, uint64_t level)
{
	return level || !event_lacks_zero(printer->layout.description, event);
}
