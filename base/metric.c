#include "base/metric.h"

#include "base/digits.h"
#include "base/spelling.h"

#include <ctype.h>
#include <math.h>

enum {
	EXPRESSION_BYTES_MAX = 4096,
	EXPRESSION_DEPTH_MAX = 64,
	/* Each level of nesting holds at most a sum's and a product's left side. */
	OPERANDS_MAX = 2 * EXPRESSION_DEPTH_MAX + 4,
};

/* In postfix order. */
struct step {
	char operation; /* + - * /, or: 'n' a number, 'e' an event, '~' negation */
	uint32_t event;
	double number;
};

struct expression {
	VECTOR(struct step) steps;
};

struct parser {
	const char *at;
	const string_vector *event_names;
	struct metric *metric;
	int depth;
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

static void add_step(struct metric *metric, struct step step)
{
	vector_push(&metric->expression->steps, step);
	if (step.operation != 'e')
		return;
	vector_for_each(event, &metric->events)
		if (*event == step.event)
			return;
	vector_push(&metric->events, step.event);
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool parse_event(struct parser *parser)
{
	size_t longest = 0;
	uint32_t found = 0;
	for (uint32_t event = 0; event < parser->event_names->count; event++) {
		const char *name = parser->event_names->items[event];
		size_t length = strlen(name);
		if (length > longest && spelling_starts_with(parser->at, name) &&
		    !isalnum((unsigned char)parser->at[length]) && parser->at[length] != '_') {
			longest = length;
			found = event;
		}
	}
	if (longest)
		add_step(parser->metric, (struct step){ 'e', found });
	parser->at += longest;
	return longest;
}

static struct error *unknown_operand(const struct parser *parser)
{
	AUTO_FREE char *word = xstrndup(parser->at, strcspn(parser->at, " +*/()"));
	if (!*word)
		return error_usage("a number or an event is missing %s%s",
				   *parser->at ? "before " : "at the end", parser->at);
	struct error *error = error_usage("'%s' is not among the events:", word);
	vector_for_each(name, parser->event_names)
		error = error_append(error, " %s", *name);
	return error;
}

static struct error *parse_chain(struct parser *parser, const char *operators);

static struct error *parse_operand(struct parser *parser)
{
	char first = peek(parser);
	if (parse_event(parser))
		return NULL;
	if (isdigit((unsigned char)parser->at[first == '.'])) {
		char *end;
		add_step(parser->metric, (struct step){ 'n', .number = strtod(parser->at, &end) });
		parser->at = end;
		return NULL;
	}
	if (first != '(' && first != '-')
		return unknown_operand(parser);
	if (++parser->depth > EXPRESSION_DEPTH_MAX)
		return error_usage("it nests deeper than the limit of %d", EXPRESSION_DEPTH_MAX);
	parser->at++;
	TRY(first == '-' ? parse_operand(parser) : parse_chain(parser, "+-"));
	parser->depth--;
	if (first == '-')
		add_step(parser->metric, (struct step){ '~' });
	else if (peek(parser) == ')')
		parser->at++;
	else
		return error_usage("a ')' is missing");
	return NULL;
}

/* A sum of products, or a product of operands. */
static struct error *parse_chain(struct parser *parser, const char *operators)
{
	for (char operation = 0;; parser->at++) {
		TRY(*operators == '+' ? parse_chain(parser, "*/") : parse_operand(parser));
		if (operation)
			add_step(parser->metric, (struct step){ operation });
		operation = peek(parser);
		if (!operation || !strchr(operators, operation))
			return NULL;
	}
}

static void metric_deinit(struct metric *metric)
{
	free(metric->name);
	vector_deinit(&metric->events);
	vector_deinit(&metric->expression->steps);
	free(metric->expression);
}

/* It takes the place of an earlier one with that name. */
static struct metric *add_metric(metric_vector *metrics, char *name)
{
	struct metric *metric = NULL;
	vector_for_each(earlier, metrics)
		if (same_spelling(earlier->name, name))
			metric = earlier;
	if (metric)
		metric_deinit(metric);
	else
		metric = vector_extend(metrics, 1);
	*metric = (struct metric){ name, .expression = xcalloc(1, sizeof(struct expression)) };
	return metric;
}

static struct error *define(metric_vector *metrics, const string_vector *event_names,
			    const char *definition)
{
	const char *equals = strchr(definition, '=');
	AUTO_FREE char *name = trimmed_copy(definition, equals ? (size_t)(equals - definition) : 0);
	if (!equals || !*name)
		return error_usage("write NAME=EXPRESSION, as in cpi=cycles/instructions");
	vector_for_each(event, event_names)
		if (same_spelling(*event, name))
			return error_usage("an event has that name; choose another");
	struct parser parser = { equals + 1, event_names, add_metric(metrics, TAKE(name)) };
	TRY(parse_chain(&parser, "+-"));
	return peek(&parser) ? error_usage("an operator is missing before '%s'", parser.at) : NULL;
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
			struct metric *metric =
				add_metric(metrics, xasprintf("%s%s", name, modifiers));
			metric->built_in = true;
			metric->percent = strstr(name, "-rate");
			add_step(metric, (struct step){ 'n', .number = factor });
			add_step(metric, (struct step){ 'e', above });
			add_step(metric, (struct step){ '*' });
			add_step(metric, (struct step){ 'e', below });
			add_step(metric, (struct step){ '/' });
		}
	}
}

struct error *metrics_init(metric_vector *metrics, const string_vector *event_names,
			   const string_vector *definitions)
{
	*metrics = (metric_vector){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		add_ratios(metrics, event_names, built_in[i].name, built_in[i].numerator,
			   built_in[i].denominator, built_in[i].factor);
	vector_for_each(definition, definitions) {
		if (strlen(*definition) > EXPRESSION_BYTES_MAX)
			return error_usage("--metric is longer than the limit of %d bytes",
					   EXPRESSION_BYTES_MAX);
		TRY(error_prefix(define(metrics, event_names, *definition),
				 "--metric '%s': ", *definition));
	}
	return NULL;
}

void metrics_deinit(metric_vector *metrics)
{
	vector_for_each(metric, metrics)
		metric_deinit(metric);
	vector_deinit(metrics);
}

static double operate(char operation, double left, double right)
{
	switch (operation) {
	case '+':
		return left + right;
	case '-':
		return left - right;
	case '*':
		return left * right;
	default:
		return right != 0 ? left / right : NAN;
	}
}

double metric_evaluate(const struct metric *metric, const double *values)
{
	double below[OPERANDS_MAX], top = 0;
	size_t depth = 0;
	vector_for_each(step, &metric->expression->steps) {
		if (step->operation == 'n' || step->operation == 'e') {
			below[depth++] = top;
			top = step->operation == 'n' ? step->number : values[step->event];
		} else if (step->operation == '~') {
			top = 0 - top;
		} else if (depth) {
			top = operate(step->operation, below[--depth], top);
		}
	}
	return isfinite(top) ? top : NAN;
}

void metric_print_steps(const struct metric *metric, struct output *output)
{
	vector_for_each(step, &metric->expression->steps) {
		output_char(output, step == metric->expression->steps.items ? '[' : ',');
		if (step->operation == 'e')
			output_printf(output, "[%u]", step->event);
		else if (step->operation != 'n')
			output_printf(output, "\"%c\"", step->operation);
		else if (isfinite(step->number))
			output_printf(output, "%.17g", step->number);
		else
			output_string(output, "null");
	}
	output_char(output, ']');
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
