#include "query/replay/where.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/units.h"
#include "format/data_fields.h"
#include "format/schema.h"
#include "query/replay/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#define OPERATOR_CHARACTERS "=!<>~"
#define NAME_OF_UNKNOWN "[unknown]"

/* One that begins another comes after it. */
static const struct {
	const char *spelling;
	unsigned relation;
} operators[] = {
	{ "==", RELATION_EQUAL },
	{ "!=", RELATION_UNEQUAL },
	{ "<=", RELATION_LESS | RELATION_EQUAL },
	{ ">=", RELATION_GREATER | RELATION_EQUAL },
	{ "!~", RELATION_PATTERN | RELATION_UNEQUAL },
	{ "=~", RELATION_PATTERN | RELATION_EQUAL },
	{ "=", RELATION_EQUAL },
	{ "<", RELATION_LESS },
	{ ">", RELATION_GREATER },
	{ "~", RELATION_PATTERN | RELATION_EQUAL },
};

/* As a value, "a && pid == 7" would match nothing, and nobody would learn why. */
static const char *find_joint(const char *value)
{
	static const char *const joints[] = { "&&", "||", " and ", " or " };
	for (size_t i = 0; i < ARRAY_SIZE(joints); i++) {
		const char *joint = strcasestr(value, joints[i]);
		if (joint && strpbrk(joint, OPERATOR_CHARACTERS))
			return joints[i];
	}
	return NULL;
}

static bool is_an_order(unsigned relation)
{
	relation &= ~RELATION_PATTERN;
	return relation != RELATION_EQUAL && relation != RELATION_UNEQUAL;
}

static bool is_whole_number(const char *text)
{
	text += *text == '-' || *text == '+';
	bool is_hex = !strncasecmp(text, "0x", 2);
	text += is_hex ? 2 : 0;
	return *text && !text[strspn(text, is_hex ? "0123456789abcdefABCDEF" : "0123456789")];
}

static void list_values(struct condition *condition, bool is_quoted, struct arena *arena)
{
	const char *value = condition->value;
	bool is_pattern = condition->relation & RELATION_PATTERN;
	AUTO_VECTOR string_vector texts = { 0 };
	AUTO_VECTOR id_ranges ids = { 0 };
	/* As a match of the whole text, a pattern with no star would only repeat ==. */
	bool is_part = is_pattern && !strchr(value, '*') && strcmp(value, NAME_OF_UNKNOWN) != 0;
	vector_push(&texts, is_part ? arena_printf(arena, "*%s*", value) : value);
	/* The commas of a template or a parameter list part nothing. */
	if (!is_quoted && !is_pattern && !is_an_order(condition->relation) && strchr(value, ',') &&
	    !strpbrk(value, "<(")) {
		split_list(arena, value, ",", &texts);
		AUTO_DESTROY(error) *error = parse_id_list(value, &ids);
		ids.count = error ? 0 : ids.count;
	}
	vector_for_each(text, &texts)
		condition->has_bare_number |= !is_quoted && is_whole_number(*text);
	condition->texts = (string_vector){ (void *)arena_copy(arena, texts.items,
							       texts.count * sizeof(*texts.items)),
					    texts.count };
	if (ids.count)
		condition->ids = (id_ranges){ (void *)arena_copy(arena, ids.items,
								 ids.count * sizeof(*ids.items)),
					      ids.count };
}

/* What its quotes enclose, where two of them stand for one. NULL if that is not all of it. */
static const char *unquote(const char *quoted, struct arena *arena)
{
	char *text = arena_alloc(arena, strlen(quoted)), *end = text;
	for (const char *at = quoted + 1; *at; *end++ = *at++)
		if (*at == *quoted && *++at != *quoted) {
			*end = '\0';
			return *at ? NULL : text;
		}
	return NULL;
}

static void parse_value(struct condition *condition, const char *text, struct arena *arena)
{
	const char *value = condition->value = keep_trimmed(arena, text, strlen(text));
	bool is_quoted = *value == '"' || *value == '\'';
	const char *enclosed = is_quoted ? unquote(value, arena) : NULL;
	const char *joint = find_joint(value);
	if (enclosed)
		condition->value = enclosed;
	else if (joint && strpbrk(joint, "|o"))
		condition->problem =
			"it has several conditions, and there is no 'or'; list one "
			"field's values, as in 'comm == cc1,as', or put a value that has "
			"such words in quotes";
	else if (joint)
		condition->problem = "it has several conditions; give --where once for each, or "
				     "put a value that has such words in quotes";
	else if (is_quoted)
		condition->problem = "its quotes do not enclose the whole value; within them, "
				     "write such a quote twice";
	else if (!*value)
		condition->problem = "a value must follow the operator; write \"\" for empty text";
	else if (strchr(OPERATOR_CHARACTERS, *text) ||
		 (*value != '<' && *value != '~' && strchr(OPERATOR_CHARACTERS, *value)))
		condition->problem = "its operator is none of ==, !=, <, <=, >, >=, ~ and !~";
	list_values(condition, is_quoted, arena);
}

struct condition condition_parse(const char *typed, struct arena *arena)
{
	struct condition condition = {
		arena_copy(arena, typed, strnlen(typed, CONDITION_BYTES_MAX)), "", ""
	};
	if (typed[strlen(condition.typed)]) {
		condition.typed = "...";
		condition.problem = "it is longer than the limit of 65536 bytes";
		return condition;
	}
	const char *at = typed + strcspn(typed, OPERATOR_CHARACTERS);
	condition.field = keep_trimmed(arena, typed, (size_t)(at - typed));
	for (size_t i = 0; !condition.relation && i < ARRAY_SIZE(operators); i++)
		if (starts_with(at, operators[i].spelling)) {
			condition.relation = operators[i].relation;
			parse_value(&condition, at + strlen(operators[i].spelling), arena);
		}
	if (!condition.relation)
		condition.problem = "it has no operator; write FIELD OP VALUE, where OP is ==, !=, "
				    "<, <=, >, >=, or ~ for a pattern with *";
	else if (!*condition.field)
		condition.problem = "a field must come before the operator";
	return condition;
}

static struct error *parse_hex(const char *text, uint64_t *number)
{
	char *end;
	errno = 0;
	*number = strtoull(text, &end, 16);
	return isxdigit((unsigned char)*text) && !*end && !errno
		       ? NULL
		       : error_usage("'%s' is not a hexadecimal number of 64 bits", text);
}

/* A count, or a size such as 4KiB or 2MB. */
static struct error *parse_amount(const char *text, uint64_t *number)
{
	static const char prefixes[] = "kmgt";
	size_t length = strlen(text);
	const char *prefix = length > 3 && !strcasecmp(text + length - 2, "ib")
				     ? strchr(prefixes, tolower((unsigned char)text[length - 3]))
				     : NULL;
	length -= prefix ? 3 : length > 1 && tolower((unsigned char)text[length - 1]) == 'b';
	AUTO_FREE char *digits = xstrndup(text, length);
	TRY(parse_count(digits, number));
	if (prefix && __builtin_mul_overflow(*number, 1024ULL << 10 * (prefix - prefixes), number))
		return error_usage("'%s' is too large", text);
	return NULL;
}

struct error *condition_number(const struct condition *condition, enum field_type type,
			       __int128 *number)
{
	if (condition->relation & RELATION_PATTERN)
		return error_usage("%s is a number, and ~ is for text", condition->field);
	const char *text = condition->value;
	bool is_negative = *text == '-';
	text += is_negative || *text == '+';
	uint64_t size = same_spelling(text, "true");
	if (type == FIELD_TYPE_FLAG && !size && !same_spelling(text, "false"))
		return error_usage("%s is true or false", condition->field);
	/* A name that ends in its unit says what a bare number means. */
	if (type == FIELD_TYPE_DURATION)
		TRY(parse_duration(text, strcasestr(condition->field, "_ns") != NULL, &size));
	else if (type == FIELD_TYPE_ADDRESS || !strncasecmp(text, "0x", 2))
		TRY(parse_hex(text, &size));
	else if (type != FIELD_TYPE_FLAG)
		TRY(parse_amount(text, &size));
	*number = is_negative ? -(__int128)size : size;
	return NULL;
}

bool condition_holds_for_code(const struct condition *condition, const char *symbol,
			      const struct object_record *object)
{
	bool by_symbol = field_named(NULL, condition->field) == FIELD_SYMBOL, is_named = false;
	vector_for_each(text, &condition->texts)
		is_named = is_named ||
			   names_frame(*text, by_symbol ? symbol : NULL, by_symbol ? NULL : object);
	return condition->relation & (is_named ? RELATION_EQUAL : RELATION_UNEQUAL);
}

/*
 * A recording keeps errors, flags and states by name alone, and does not tell them from other text.
 * A number would equal none of them. Locks, data, threads and regions may be called by a number.
 */
static bool may_name_numbers(enum field field, const struct field_spec *spec)
{
	if (field < FIELDS_BUILT_IN)
		return field == FIELD_KIND || field == FIELD_CAUSE;
	return spec->type == FIELD_TYPE_TEXT && spec->scope == SCOPE_ROW &&
	       strcmp(spec->name, lock_field.name) != 0 && strcmp(spec->name, data_field.name) != 0;
}

static struct error *refuse_number(const struct field_spec *spec)
{
	if (!strcmp(spec->name, ERRNO_FIELD))
		return error_usage("errno holds names, not numbers; write 'errno == ENOENT' or "
				   "'ret == -2' for one error, 'errno != [unknown]' for all calls "
				   "that failed, and 'errno == [unknown]' for the rest");
	return error_usage("%s holds names or text, not numbers; --sort %s shows its values. To "
			   "compare digits as text, put them in quotes",
			   spec->name, spec->name);
}

static struct error *bind_value(const struct condition *condition, const struct field_spec *spec,
				struct field_test *test)
{
	if (test->field < FIELDS_BUILT_IN && built_in_fields[test->field].needs_site)
		return error_usage("%s is known only once rows are summed; use --sort %s",
				   spec->name, spec->name);
	bool is_order = is_an_order(condition->relation);
	if (field_is_code(test->field) && is_order)
		return error_usage("%s has no order; use ==, != or ~", spec->name);
	if (test->field == FIELD_TIME && !is_order)
		return error_usage("time takes <, <=, > or >=, and counts from the start");
	if (condition->has_bare_number && may_name_numbers(test->field, spec))
		return refuse_number(spec);
	test->is_for_unknown = !is_order && !strcmp(condition->value, NAME_OF_UNKNOWN);
	if (spec->type == FIELD_TYPE_TEXT)
		test->texts = condition->texts;
	if (spec->type == FIELD_TYPE_ID)
		test->ranges = condition->ids;
	test->has_number = !test->texts.count && !test->ranges.count && !test->is_for_unknown;
	return test->has_number ? condition_number(condition, spec->type, &test->number) : NULL;
}

struct error *condition_bind(const struct condition *condition,
			     const struct description *description, const char *calls,
			     struct field_test *test)
{
	*test = (struct field_test){ .relation = condition->relation };
	struct error *error = condition->problem ? error_usage("%s", condition->problem) : NULL;
	/* The fields are listed only where the field may be what is wrong. */
	if (error && field_named(description, condition->field) == NO_FIELD)
		error = append_field_names(error, description, calls);
	error = error ?: field_find(description, condition->field, calls, &test->field);
	error = error ?: bind_value(condition, field_spec(description, test->field), test);
	return error_prefix(error, "--where '%s': ", condition->typed);
}

static unsigned outcome_of(int order)
{
	return order < 0 ? RELATION_LESS : order ? RELATION_GREATER : RELATION_EQUAL;
}

static bool names_value(const struct field_test *test, const struct subject *subject,
			const char *typed, const char *text)
{
	if (test->field < FIELDS_BUILT_IN && built_in_fields[test->field].is_named_by &&
	    built_in_fields[test->field].is_named_by(subject, typed))
		return true;
	return text && (test->relation & RELATION_PATTERN ? matches_pattern(typed, text)
							  : !strcmp(typed, text));
}

bool field_test_passes_unknown(const struct field_test *test)
{
	return !is_an_order(test->relation) &&
	       test->relation & (test->is_for_unknown ? RELATION_EQUAL : RELATION_UNEQUAL);
}

bool field_test_passes(const struct field_test *test, const struct subject *subject)
{
	struct value value = field_value(subject, test->field);
	bool is_known = value.type != VALUE_NULL;
	const char *text = value.type == VALUE_TEXT ? value.text : NULL;
	__int128 number = value.type == VALUE_SIGNED ? (__int128)value.integer : value.number;
	if (is_an_order(test->relation))
		return is_known &&
		       test->relation & outcome_of(text ? strcmp(text, *test->texts.items)
							: COMPARE(number, test->number));
	/* What is unknown is unequal to any value, so that == and != add up to the whole. */
	bool is_equal = is_known ? (test->has_number && number == test->number) ||
					   (test->ranges.count &&
					    id_ranges_hold(&test->ranges, (int32_t)number))
				 : test->is_for_unknown;
	vector_for_each(typed, &test->texts)
		is_equal = is_equal || names_value(test, subject, *typed, text);
	return test->relation & (is_equal ? RELATION_EQUAL : RELATION_UNEQUAL);
}
