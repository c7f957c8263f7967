/* Metrics: arithmetic over the counts of events, such as mpki=1000*cache-misses/instructions. */
#pragma once

#include "base/output.h"
#include "base/units.h"
#include "base/vector.h"

struct metric {
	char *name;
	bool built_in; /* nobody asked for it */
	bool percent; /* a fraction that text output shows as a percentage */
	u32_vector events; /* those that it reads, each once */
	struct expression *expression;
};

typedef VECTOR(struct metric) metric_vector;

/*
 * Adds the metrics whose events are among `event_names` (IPC, miss rates), then each of
 * `definitions`, NAME=EXPRESSION. An event's number is its place in `event_names`.
 */
struct error *metrics_init(metric_vector *metrics, const string_vector *event_names,
			   const string_vector *definitions) MUST_USE;
void metrics_deinit(metric_vector *metrics);

/* `values` has one for each event, NaN where unknown. NaN too after a division by zero. */
double metric_evaluate(const struct metric *metric, const double *values);
/* As a JSON array in postfix order: numbers, [EVENT], "+", "-", "*", "/", and "~" to negate. */
void metric_print_steps(const struct metric *metric, struct output *output);
/* For text output; NaN is a dash. */
struct short_text format_metric(const struct metric *metric, double value);
