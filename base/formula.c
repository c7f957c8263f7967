#include "base/formula.h"

#include "base/arena.h"
#include "base/spelling.h"

#include <ctype.h>
#include <math.h>

enum {
	DEPTH_MAX = 64,
	/* With those of the metrics that it names. */
	STEPS_MAX = 4096,
};

/* From the loosest binding to the tightest. */
enum level {
	LEVEL_CONDITION,
	LEVEL_COMPARISON,
	LEVEL_SUM,
	LEVEL_PRODUCT,
	LEVEL_OPERAND,
};

static const struct binary {
	const char *text;
	char operation;
	enum level level;
} binaries[] = {
	{ "<=", '[', LEVEL_COMPARISON },   { ">=", ']', LEVEL_COMPARISON },
	{ "==", '=', LEVEL_COMPARISON },   { "!=", '!', LEVEL_COMPARISON },
	{ "<", '<', LEVEL_COMPARISON },	   { ">", '>', LEVEL_COMPARISON },
	{ "+", '+', LEVEL_SUM },	   { "-", '-', LEVEL_SUM },
	{ "*", '*', LEVEL_PRODUCT },	   { "/", '/', LEVEL_PRODUCT },
	{ "min", 'm', LEVEL_OPERAND },	   { "max", 'M', LEVEL_OPERAND },
	{ "d_ratio", '/', LEVEL_OPERAND },
};

struct formula_parser {
	const char *at;
	const operand_vector *operands;
	formula *steps;
	int depth;
};

static double operate(char operation, double left, double right)
{
	if (isnan(left) || isnan(right))
		return NAN;
	switch (operation) {
	case '+':
		return left + right;
	case '-':
		return left - right;
	case '*':
		return left * right;
	case '/':
		return right != 0 ? left / right : NAN;
	case 'm':
		return fmin(left, right);
	case 'M':
		return fmax(left, right);
	default:
		return strchr(left < right   ? "<[!"
			      : left > right ? ">]!"
					     : "=[]",
			      operation) != NULL;
	}
}

static char peek(struct formula_parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

/* The length of `word` if it comes next and is not the start of a longer one; else 0. */
static size_t next_is(struct formula_parser *parser, const char *word)
{
	size_t length = strlen(word);
	if (!peek(parser) || !spelling_starts_with(parser->at, word))
		return 0;
	return isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_' ? 0 : length;
}

static struct error *expect(struct formula_parser *parser, const char *text)
{
	size_t length = isalpha(*text) ? next_is(parser, text) : peek(parser) == *text;
	parser->at += length;
	return length ? NULL : error_usage("a '%s' is missing", text);
}

static bool parse_name(struct formula_parser *parser)
{
	const struct operand *found = NULL;
	size_t longest = 0;
	vector_for_each(operand, parser->operands)
		if (next_is(parser, operand->name) > longest) {
			longest = strlen(operand->name);
			found = operand;
		}
	if (found && found->steps)
		vector_append(parser->steps, found->steps->items, found->steps->count);
	else if (found)
		vector_push(parser->steps,
			    (struct step){ 'e', (uint32_t)(found - parser->operands->items) });
	parser->at += longest;
	return found;
}

static struct error *unknown_operand(const struct formula_parser *parser)
{
	AUTO_FREE char *word = xstrndup(parser->at, strcspn(parser->at, " +*/(),<>"));
	if (!*word)
		return error_usage("a number or an event is missing %s%s",
				   *parser->at ? "before " : "at the end", parser->at);
	bool is_constant = *word == '#', has_constants = false;
	vector_for_each(operand, parser->operands)
		has_constants |= *operand->name == '#';
	if (is_constant && !has_constants)
		return error_usage("'%s' is not known: only a recording made with -M has its "
				   "machine's constants",
				   word);
	struct error *error = error_usage("'%s' is not among the %s:", word,
					  is_constant ? "machine's constants" : "events");
	vector_for_each(operand, parser->operands)
		if (is_constant ? *operand->name == '#' : !operand->steps)
			error = error_append(error, " %s", operand->name);
	return error;
}

static void add_binary(formula *steps, char operation)
{
	struct step *right = vector_last(steps), *left = right - 1;
	bool is_constant = left->operation == 'n' && right->operation == 'n';
	double value = is_constant ? operate(operation, left->number, right->number) : NAN;
	if (isfinite(value)) {
		left->number = value;
		steps->count--;
	} else {
		vector_push(steps, (struct step){ operation });
	}
}

static struct error *parse_level(struct formula_parser *parser, enum level level);

static struct error *parse_nested(struct formula_parser *parser, enum level level)
{
	if (++parser->depth > DEPTH_MAX)
		return error_usage("it nests deeper than the limit of %d", DEPTH_MAX);
	TRY(parse_level(parser, level));
	parser->depth--;
	return NULL;
}

static const struct binary *take_binary(struct formula_parser *parser, enum level level)
{
	peek(parser);
	for (const struct binary *one = binaries; one < binaries + ARRAY_SIZE(binaries); one++) {
		size_t length = strlen(one->text);
		if (one->level != level || strncasecmp(parser->at, one->text, length) != 0)
			continue;
		const char *after = parser->at + length;
		if (level == LEVEL_OPERAND && after[strspn(after, " \t")] != '(')
			continue;
		parser->at = after;
		return one;
	}
	return NULL;
}

static struct error *parse_operand(struct formula_parser *parser)
{
	const struct binary *function = take_binary(parser, LEVEL_OPERAND);
	char first = peek(parser);
	if (!function && parse_name(parser))
		return NULL;
	if (isdigit((unsigned char)parser->at[first == '.'])) {
		char *end;
		vector_push(parser->steps,
			    (struct step){ 'n', .number = strtod(parser->at, &end) });
		parser->at = end;
		return NULL;
	}
	if (first != '(' && first != '-')
		return unknown_operand(parser);
	parser->at++;
	TRY(parse_nested(parser, first == '-' ? LEVEL_OPERAND : LEVEL_CONDITION));
	if (first == '-') {
		vector_push(parser->steps, (struct step){ '~' });
		return NULL;
	}
	if (function) {
		TRY(expect(parser, ",") ?: parse_nested(parser, LEVEL_CONDITION));
		add_binary(parser->steps, function->operation);
	}
	return expect(parser, ")");
}

static struct error *parse_condition(struct formula_parser *parser)
{
	formula *steps = parser->steps;
	size_t first = steps->count;
	TRY(parse_level(parser, LEVEL_COMPARISON));
	if (!next_is(parser, "if"))
		return NULL;
	size_t test = steps->count;
	TRY(expect(parser, "if") ?: parse_level(parser, LEVEL_COMPARISON));
	size_t other = steps->count;
	TRY(expect(parser, "else") ?: parse_nested(parser, LEVEL_CONDITION));
	if (other - test > 1 || steps->items[test].operation != 'n') {
		vector_push(steps, (struct step){ '?' });
	} else if (steps->items[test].number != 0) {
		steps->count = test;
	} else {
		memmove(steps->items + first, steps->items + other,
			(steps->count - other) * sizeof(struct step));
		steps->count -= other - first;
	}
	return NULL;
}

static struct error *parse_level(struct formula_parser *parser, enum level level)
{
	if (parser->steps->count > STEPS_MAX)
		return error_usage("it has more than the limit of %d terms", STEPS_MAX);
	if (level == LEVEL_CONDITION)
		return parse_condition(parser);
	if (level == LEVEL_OPERAND)
		return parse_operand(parser);
	TRY(parse_level(parser, level + 1));
	for (const struct binary *binary; (binary = take_binary(parser, level));) {
		TRY(parse_level(parser, level + 1));
		add_binary(parser->steps, binary->operation);
	}
	return NULL;
}

struct error *formula_parse(formula *steps, const char *text, const operand_vector *operands)
{
	struct formula_parser parser = { text, operands, steps };
	TRY(parse_level(&parser, LEVEL_CONDITION));
	if (steps->count > STEPS_MAX)
		return error_usage("it has more than the limit of %d terms", STEPS_MAX);
	return peek(&parser) ? error_usage("an operator is missing before '%s'", parser.at) : NULL;
}

bool formulas_equal(const formula *a, const formula *b)
{
	bool equal = a->count == b->count;
	for (size_t i = 0; equal && i < a->count; i++)
		equal = a->items[i].operation == b->items[i].operation &&
			a->items[i].event == b->items[i].event &&
			a->items[i].number == b->items[i].number;
	return equal;
}

double formula_evaluate(const formula *steps, const double *values)
{
	double below[STEPS_MAX], top = 0;
	size_t depth = 0;
	vector_for_each(step, steps) {
		if (step->operation == 'n' || step->operation == 'e') {
			below[depth++] = top;
			top = step->operation == 'n' ? step->number : values[step->event];
		} else if (step->operation == '~') {
			top = 0 - top;
		} else if (step->operation == '?' && depth >= 2) {
			depth -= 2;
			double test = below[depth + 1];
			top = isnan(test) ? NAN : test != 0 ? below[depth] : top;
		} else if (depth) {
			top = operate(step->operation, below[--depth], top);
		}
	}
	return isfinite(top) ? top : NAN;
}

void formula_print_steps(const formula *steps, struct output *output)
{
	vector_for_each(step, steps) {
		output_char(output, step == steps->items ? '[' : ',');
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

struct phrase {
	const char *text;
	enum level level;
};

typedef VECTOR(struct phrase) phrase_stack;

/* The last one, in parentheses unless it binds as tightly as `level`. */
static const char *pop_phrase(struct arena *arena, phrase_stack *stack, enum level level)
{
	struct phrase last = stack->count ? stack->items[--stack->count] : (struct phrase){ "" };
	return last.level >= level ? last.text : arena_printf(arena, "(%s)", last.text);
}

static struct phrase phrase_of(struct arena *arena, phrase_stack *stack, char operation)
{
	if (operation == '~')
		return (struct phrase){ arena_printf(arena, "-%s",
						     pop_phrase(arena, stack, LEVEL_OPERAND)),
					LEVEL_OPERAND };
	if (operation == '?') {
		const char *other = pop_phrase(arena, stack, LEVEL_CONDITION);
		const char *test = pop_phrase(arena, stack, LEVEL_COMPARISON);
		return (struct phrase){ arena_printf(arena, "%s if %s else %s",
						     pop_phrase(arena, stack, LEVEL_COMPARISON),
						     test, other) };
	}
	const struct binary *binary = binaries;
	while (binary->operation != operation)
		binary++;
	bool is_call = binary->level == LEVEL_OPERAND;
	const char *right = pop_phrase(arena, stack, is_call ? LEVEL_CONDITION : binary->level + 1);
	const char *left = pop_phrase(arena, stack, is_call ? LEVEL_CONDITION : binary->level);
	return (struct phrase){
		is_call ? arena_printf(arena, "%s(%s, %s)", binary->text, left, right)
			: arena_printf(arena, "%s %s %s", left, binary->text, right),
		binary->level
	};
}

char *formula_text(const formula *steps, const char *const *event_names)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR phrase_stack stack = { 0 };
	vector_for_each(step, steps) {
		struct phrase phrase = { NULL, LEVEL_OPERAND };
		if (step->operation == 'e')
			phrase.text = event_names[step->event];
		else if (step->operation == 'n')
			phrase.text = isinf(step->number)
					      ? "1e999"
					      : arena_printf(&arena, "%.17g", step->number);
		else
			phrase = phrase_of(&arena, &stack, step->operation);
		vector_push(&stack, phrase);
	}
	return xstrdup(pop_phrase(&arena, &stack, LEVEL_CONDITION));
}
