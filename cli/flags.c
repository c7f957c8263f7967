#include "base/clock.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/habits.h"
#include "cli/help.h"
#include "cli/messages.h"

#include <getopt.h>

enum {
	FIRST_LONG_CODE = 256,
};

/* One of the command's flags, or one spelling of a habit. */
struct bound_flag {
	char letter; /* or 0 */
	const char *name; /* or NULL */
	const struct flag *flag; /* what it sets, if anything */
	void *field;
	const struct habit *habit;
};

/* The command's flags, as getopt_long wants them. */
struct flag_parser {
	VECTOR(struct bound_flag) flags;
	VECTOR(struct option) long_options;
	VECTOR(char) letters;
	struct arena arena;
};

/* `argument` is no_argument, required_argument or optional_argument: so many colons. */
static void add_spellings(struct flag_parser *parser, struct bound_flag bound, int argument)
{
	if (bound.name)
		vector_push(&parser->long_options,
			    (struct option){ bound.name, argument, NULL,
					     FIRST_LONG_CODE + (int)parser->flags.count });
	vector_push(&parser->flags, bound);
	if (!bound.letter)
		return;
	vector_push(&parser->letters, bound.letter);
	vector_append(&parser->letters, "::", (size_t)argument);
}

static void add_flag(struct flag_parser *parser, const struct flag *flag, void *field)
{
	add_spellings(parser, (struct bound_flag){ flag->letter, flag->name, flag, field },
		      flag->kind == FLAG_OPTIONAL_TEXT ? optional_argument
		      : flag->value		       ? required_argument
						       : no_argument);
}

/* By its name, or by its letter if `name` is NULL. */
static const struct bound_flag *find_spelling(const struct flag_parser *parser, char letter,
					      const char *name)
{
	vector_for_each(bound, &parser->flags)
		if (name ? bound->name && !strcmp(bound->name, name) : bound->letter == letter)
			return bound;
	return NULL;
}

static void add_habit(struct flag_parser *parser, const struct habit *habit)
{
	struct bound_flag bound = { .habit = habit };
	if (habit->effect == HABIT_MEANS || habit->effect == HABIT_UNDOES) {
		const struct bound_flag *own = find_spelling(parser, 0, habit->text);
		if (!own || own->habit)
			return;
		bound.flag = own->flag;
		bound.field = own->field;
	}
	AUTO_VECTOR string_vector spellings = { 0 };
	split_list(&parser->arena, habit->spellings, " ", &spellings);
	vector_for_each(spelling, &spellings) {
		const char *word = *spelling;
		size_t length = strcspn(word, "=?");
		bound.name =
			word[1] == '-' ? arena_copy(&parser->arena, word + 2, length - 2) : NULL;
		bound.letter = (char)(bound.name ? 0 : word[1]);
		bool is_optional = word[length] || habit->effect == HABIT_REFUSE;
		if (!find_spelling(parser, bound.letter, bound.name))
			add_spellings(parser, bound,
				      word[length] == '=' ? required_argument
				      : is_optional	  ? optional_argument
							  : no_argument);
	}
}

static void parser_init(struct flag_parser *parser, const struct command *command, char *options)
{
	*parser = (struct flag_parser){ 0 };
	/* + stops at the first operand; - hands operands over where they stand. */
	vector_append(&parser->letters, command->runs_workload ? "+:" : "-:", 2);
	for (const struct flag_set *set = command->flag_sets; set->flags; set++)
		for (const struct flag *flag = set->flags; flag->name; flag++)
			add_flag(parser, flag, options + set->offset + flag->offset);
	add_flag(parser, &help_flag, NULL);
	for (const struct habit *habit = habits; habit->commands; habit++)
		if (has_word(habit->commands, command->name))
			add_habit(parser, habit);
	vector_push(&parser->long_options, (struct option){ 0 });
	vector_push(&parser->letters, '\0');
}

static void parser_deinit(struct flag_parser *parser)
{
	vector_deinit(&parser->flags);
	vector_deinit(&parser->long_options);
	vector_deinit(&parser->letters);
	arena_deinit(&parser->arena);
}

static struct error *refuse_pasted_word(const char *word, bool at_start)
{
	if (access(word, F_OK) == 0)
		return NULL;
	if (*word && word[strlen(word) - 1] == '\r')
		return error_usage("'%.*s' ends in a carriage return, as lines written on Windows "
				   "do; convert the script with dos2unix",
				   (int)strlen(word) - 1, word);
	return refuse_typeset(word, at_start);
}

struct error *refuse_pasted(const char *word)
{
	return refuse_pasted_word(word, false);
}

static struct error *choose(const char *choices, const char *typed, int *place)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	split_list(&arena, choices, "|", &names);
	AUTO_FREE char *word = trimmed_copy(typed, strlen(typed));
	for (*place = 0; *place < (int)names.count; ++*place)
		if (same_spelling(word, names.items[*place]))
			return NULL;
	return error_usage("'%s' is not one of %s", typed, choices);
}

static struct error *set_field(const struct flag *flag, void *field, const char *value)
{
	switch (flag->kind) {
	case FLAG_SWITCH:
		*(bool *)field = true;
		break;
	case FLAG_IGNORED:
		break;
	case FLAG_TEXT_ONCE:
		if (*(const char **)field)
			return error_usage("it was given twice, as '%s' and as '%s'; give one",
					   *(const char **)field, value);
		__attribute__((fallthrough));
	case FLAG_TEXT:
	case FLAG_OPTIONAL_TEXT:
		*(const char **)field = value;
		break;
	case FLAG_FIELD:
	case FLAG_QUALIFIER:
		vector_push((string_vector *)field, flag->kind == FLAG_FIELD ? "=" : "");
		__attribute__((fallthrough));
	case FLAG_PROBES:
	case FLAG_TEXTS:
		vector_push((string_vector *)field, value);
		break;
	case FLAG_COUNT:
		TRY(parse_count(value, field));
		return *(uint64_t *)field ? NULL : error_usage("it must be above 0");
	case FLAG_COUNT_OR_ZERO:
		return parse_count(value, field);
	case FLAG_DELAY:
		*(uint64_t *)field = UINT64_MAX;
		return strcmp(value, "-1") ? parse_duration(value, NS_PER_MS, field) : NULL;
	case FLAG_DURATION:
		return parse_duration(value, NS_PER_MS, field);
	case FLAG_CHOICE:
		return choose(flag->value, value, field);
	}
	return NULL;
}

static struct error *check_value(const struct flag *flag, const char *value)
{
	if (!*value || !strcmp(value, "--"))
		return error_usage("its value, %s, is missing", flag->value);
	/* Names and paths may hold any character, but one that starts with a dash or quote was
	 * pasted. */
	static const char *const free_texts[] = { "FILE", "DIR", "COMM", "COMMAND" };
	for (size_t i = 0; i < ARRAY_SIZE(free_texts); i++)
		if (!strcmp(flag->value, free_texts[i]))
			return refuse_pasted_word(value, true);
	return refuse_typeset(value, false);
}

static struct error *set_flag(const struct bound_flag *bound, const char *value)
{
	if (bound->flag->kind == FLAG_OPTIONAL_TEXT && !value)
		return set_field(bound->flag, bound->field, "");
	if (bound->flag->value)
		TRY(check_value(bound->flag, value));
	return set_field(bound->flag, bound->field, value);
}

static struct error *follow_habit(const struct bound_flag *bound, const char *typed,
				  const char *value)
{
	const struct habit *habit = bound->habit;
	switch (habit->effect) {
	case HABIT_ACCEPT:
		break;
	case HABIT_NOTE:
		say("%s changes nothing: %s", typed, habit->text);
		break;
	case HABIT_MEANS:
		return set_flag(bound, habit->values ?: value);
	case HABIT_UNDOES:
		*(bool *)bound->field = false;
		break;
	case HABIT_REFUSE:
		if (!habit->values || !value || !has_word(habit->values, value))
			return error_usage("%s", habit->text);
		break;
	}
	return NULL;
}

static struct error *apply(const struct bound_flag *bound, bool by_letter, const char *value)
{
	AUTO_FREE char *typed =
		by_letter ? xasprintf("-%c", bound->letter) : xasprintf("--%s", bound->name);
	return error_prefix(bound->habit ? follow_habit(bound, typed, value)
					 : set_flag(bound, value),
			    "%s: ", typed);
}

static bool is_refused(const struct bound_flag *bound)
{
	return bound->habit && bound->habit->effect == HABIT_REFUSE;
}

static struct error *unknown_flag(const struct flag_parser *parser, const struct command *command,
				  const char *word)
{
	TRY(refuse_pasted(word));
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	const char *start = word + strspn(word, "-");
	const char *name = arena_printf(&arena, "--%.*s", (int)strcspn(start, "="), start);
	vector_for_each(bound, &parser->flags) {
		if (!bound->name || is_refused(bound))
			continue;
		vector_push(&names, arena_printf(&arena, "--%s", bound->name));
		if (starts_with(word, "--") && !strcmp(name, *vector_last(&names)))
			return error_usage("%s takes no value", name);
	}
	/* A lone letter is near everything. */
	AUTO_FREE char *suggestion =
		strlen(start) > 1 ? suggest_spelling(name, &names) : xstrdup("");
	return error_usage("%s does not take '%s'%s%s", command->name, word, suggestion,
			   *suggestion ? "" : "; --help lists its flags");
}

static const struct bound_flag *find_flag(const struct flag_parser *parser, int code,
					  const char *word)
{
	if (code >= FIRST_LONG_CODE) {
		/* getopt_long takes abbreviations, which a later flag could make ambiguous. */
		const struct bound_flag *bound = &parser->flags.items[code - FIRST_LONG_CODE];
		return strcspn(word + 2, "=") == strlen(bound->name) ? bound : NULL;
	}
	const struct bound_flag *bound = find_spelling(parser, (char)code, NULL);
	/* -children lacks a dash; it is not -c hildren. */
	return bound && bound->habit && find_spelling(parser, 0, word + 1) ? NULL : bound;
}

/* Whether the word after a flag is its optional value, and not the start of the command. */
static bool is_optional_value(const char *word)
{
	uint64_t amount;
	AUTO_DESTROY(error) *error = parse_size_or_duration(word, &amount, &amount);
	return !error || same_spelling(word, "signal");
}

struct error *parse_flags(const struct command *command, int argc, char **argv, void *options,
			  char ***operands)
{
	CLEANUP(parser_deinit) struct flag_parser parser;
	parser_init(&parser, command, options);
	void *last_probes = NULL;
	int kept = 0; /* operands are gathered at the front of argv */
	for (;;) {
		char *word = argv[optind];
		int code = getopt_long(argc, argv, parser.letters.items, parser.long_options.items,
				       NULL);
		if (code == -1)
			break;
		if (code == 1) {
			TRY(refuse_pasted(word));
			argv[kept++] = word;
			continue;
		}
		bool lacks_value = code == ':';
		code = lacks_value ? optopt : code;
		const struct bound_flag *bound = find_flag(&parser, code, word);
		if (!bound)
			return unknown_flag(&parser, command, word);
		if (lacks_value && !is_refused(bound))
			return error_usage("%s needs a value; see 'leadsamp %s --help'", word,
					   command->name);
		if (bound->flag == &help_flag)
			exit(print_help(command));
		if (bound->flag && bound->flag->kind == FLAG_OPTIONAL_TEXT && !optarg &&
		    argv[optind] && is_optional_value(argv[optind]))
			optarg = argv[optind++];
		struct bound_flag aimed = *bound;
		if (bound->flag && bound->flag->kind == FLAG_PROBES)
			last_probes = bound->field;
		if (bound->flag && bound->flag->kind == FLAG_FIELD && last_probes)
			aimed.field = last_probes;
		TRY(apply(&aimed, code < FIRST_LONG_CODE, lacks_value ? NULL : optarg));
	}
	memmove(argv + kept, argv + optind, (size_t)(argc - optind + 1) * sizeof(*argv));
	*operands = argv;
	return command->runs_workload && argv[0] ? refuse_pasted(argv[0]) : NULL;
}
