#include "base/metric.h"

#include "base/digits.h"
#include "base/spelling.h"

#include <math.h>

enum {
	EXPRESSION_BYTES_MAX = 4096,
};

/* A name that ends in -rate is a fraction; mpki is misses for each thousand instructions. */
static const struct {
	const char *name, *numerator, *denominator;
	double factor;
} built_in[] = {
	{ "ipc", "instructions", "cycles", 1 },
	{ "cache-miss-rate", "cache-misses", "cache-references", 1 },
	{ "branch-miss-rate", "branch-misses", "branches", 1 },
	{ "l1d-miss-rate", "L1-dcache-load-misses", "L1-dcache-loads", 1 },
	{ "llc-miss-rate", "LLC-load-misses", "LLC-loads", 1 },
	{ "dtlb-miss-rate", "dTLB-load-misses", "dTLB-loads", 1 },
	{ "cache-mpki", "cache-misses", "instructions", 1000 },
	{ "branch-mpki", "branch-misses", "instructions", 1000 },
};

static void metric_deinit(struct metric *metric)
{
	free(metric->name);
	vector_deinit(&metric->events);
	vector_deinit(&metric->steps);
}

const struct metric *metric_named(const metric_vector *metrics, const char *name)
{
	vector_for_each(metric, metrics)
		if (same_spelling(metric->name, name))
			return metric;
	return NULL;
}

/* It takes all of `made`, and the place of an earlier one with that name. */
static void add_metric(metric_vector *metrics, struct metric *made)
{
	vector_for_each(step, &made->steps) {
		bool is_new = step->operation == 'e';
		vector_for_each(event, &made->events)
			is_new &= *event != step->event;
		if (is_new)
			vector_push(&made->events, step->event);
	}
	struct metric *place = (struct metric *)metric_named(metrics, made->name);
	if (place)
		metric_deinit(place);
	*(place ?: vector_extend(metrics, 1)) = *made;
	*made = (struct metric){ 0 };
}

struct error *metrics_define(metric_vector *metrics, const string_vector *event_names,
			     const char *definition, bool carried)
{
	if (strlen(definition) > EXPRESSION_BYTES_MAX)
		return error_usage("it is longer than the limit of %d bytes", EXPRESSION_BYTES_MAX);
	const char *equals = strchr(definition, '=');
	CLEANUP(metric_deinit) struct metric made = { .carried = carried };
	made.name = trimmed_copy(definition, equals ? (size_t)(equals - definition) : 0);
	if (!equals || !*made.name)
		return error_usage(
			"write NAME=EXPRESSION, as in faults_per_ms=1e6*page-faults/task-clock");
	AUTO_VECTOR operand_vector operands = { 0 };
	vector_for_each(event, event_names) {
		if (same_spelling(*event, made.name))
			return error_usage("an event has that name; choose another");
		vector_push(&operands, (struct operand){ *event });
	}
	vector_for_each(earlier, metrics)
		vector_push(&operands, (struct operand){ earlier->name, &earlier->steps });
	AUTO_FREE char *text = trimmed_copy(equals + 1, strlen(equals + 1));
	char *sign = strrchr(text, '%');
	made.percent = sign && !sign[1];
	if (made.percent)
		*sign = '\0';
	TRY(formula_parse(&made.steps, text, &operands));
	add_metric(metrics, &made);
	return NULL;
}

/* For each pair with the same modifiers, which the metric's name then carries too. */
static void add_ratios(metric_vector *metrics, const string_vector *names, const char *name,
		       const char *numerator, const char *denominator, double factor)
{
	for (uint32_t above = 0; above < names->count; above++) {
		if (!spelling_starts_with(names->items[above], numerator))
			continue;
		const char *modifiers = names->items[above] + strlen(numerator);
		AUTO_FREE char *partner = xasprintf("%s%s", denominator, modifiers);
		for (uint32_t below = 0; below < names->count; below++) {
			if ((*modifiers && *modifiers != ':') ||
			    !same_spelling(names->items[below], partner))
				continue;
			const struct step steps[] = {
				{ 'n', .number = factor },
				{ 'e', above },
				{ '*' },
				{ 'e', below },
				{ '/' },
			};
			CLEANUP(metric_deinit) struct metric made = { .built_in = true };
			made.name = xasprintf("%s%s", name, modifiers);
			made.percent = strstr(name, "-rate");
			vector_append(&made.steps, steps, ARRAY_SIZE(steps));
			add_metric(metrics, &made);
		}
	}
}

void metrics_remove(metric_vector *metrics, size_t index)
{
	struct metric *metric = &metrics->items[index];
	metric_deinit(metric);
	memmove(metric, metric + 1, (--metrics->count - index) * sizeof(*metric));
}

struct error *metrics_init(metric_vector *metrics, const string_vector *event_names,
			   const string_vector *carried, const string_vector *typed)
{
	*metrics = (metric_vector){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		add_ratios(metrics, event_names, built_in[i].name, built_in[i].numerator,
			   built_in[i].denominator, built_in[i].factor);
	/* A later version may know more, and its recording must still open. */
	for (size_t i = 0; carried && i < carried->count && i < CARRIED_MAX; i++)
		error_destroy(metrics_define(metrics, event_names, carried->items[i], true));
	for (size_t i = 0; typed && i < typed->count; i++)
		TRY(error_prefix(metrics_define(metrics, event_names, typed->items[i], false),
				 "--metric '%.200s': ", typed->items[i]));
	for (size_t i = metrics->count; i--;)
		if (metrics->items[i].carried && *metrics->items[i].name == '#')
			metrics_remove(metrics, i);
	return NULL;
}

void metrics_deinit(metric_vector *metrics)
{
	vector_for_each(metric, metrics)
		metric_deinit(metric);
	vector_deinit(metrics);
}

struct short_text format_metric(const struct metric *metric, double value)
{
	struct short_text result = { "-" };
	double size = fabs(value);
	if (isnan(value))
		return result;
	char *end = result.text;
	if (metric->percent && size < 1e12) {
		end = put_fixed(end, 100 * value, 2);
		*end++ = '%';
	} else if (size >= 1e12 || (size < 0.1 && size != 0)) {
		end = put_significant(end, value, 3);
	} else {
		end = put_fixed(end, value, size < 1000 ? 2 : 0);
	}
	*end = '\0';
	return result;
}
