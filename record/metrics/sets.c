#include "record/metrics/sets.h"

#include "base/embed.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/metric.h"
#include "base/spelling.h"
#include "record/events/one_event.h"
#include "record/events/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

EMBED(our_metric_sets, FILE_AT("record/metrics/sets.txt"));

enum {
	FILE_BYTES_MAX = 1 << 18,
	SET_ITEMS_MAX = 100,
};

void metric_sets_deinit(struct metric_sets *sets)
{
	vector_for_each(set, &sets->list) {
		vector_deinit(&set->events);
		vector_deinit(&set->formulas);
		vector_deinit(&set->formula_origins);
	}
	vector_deinit(&sets->list);
	vector_deinit(&sets->for_others);
	vector_deinit(&sets->constants);
	arena_deinit(&sets->arena);
}

static const struct metric_set *set_named(const struct metric_sets *sets, const char *name)
{
	vector_for_each(set, &sets->list)
		if (same_spelling(set->name, name))
			return set;
	return NULL;
}

static bool is_for_cpu(struct metric_sets *sets, const char *patterns)
{
	AUTO_VECTOR string_vector words = { 0 };
	split_list(&sets->arena, patterns, " \t,", &words);
	vector_for_each(word, &words)
		if (!fnmatch(*word, sets->cpu.id, FNM_CASEFOLD) ||
		    (sets->cpu.core_count && !fnmatch(*word, sets->cpu.cores->model, FNM_CASEFOLD)))
			return true;
	return !words.count;
}

/* Braces and :S only say that the leader alone samples. The groups are made later. */
static struct error *add_events(struct arena *arena, struct metric_set *set, const char *text)
{
	for (const char *end = text; *text; text = end + (*end != '\0')) {
		bool is_modifier = *end == '}' && end != text;
		end = end_of_event(text);
		AUTO_FREE char *word = trimmed_copy(text, (size_t)(end - text));
		if (!*word)
			continue;
		if (!is_modifier)
			vector_push(&set->events, arena_strdup(arena, word));
		else if (same_spelling(word + strspn(word, ":" SPACES), "S"))
			set->by_leader = true;
		else
			return error_usage("a set's group takes only :S, not '%s'; put other "
					   "modifiers on each event, as in page-faults:u",
					   word);
	}
	return NULL;
}

/* In a formula, a # before a letter is a constant. */
static void cut_comment(char *line)
{
	const char *equals = strchrnul(line, '=');
	AUTO_FREE char *key = trimmed_copy(line, (size_t)(equals - line));
	bool is_formula = *line != '[' && !same_spelling(key, "events");
	char *at = strchrnul(line, '#');
	while (*at && is_formula && at > equals && isalpha((unsigned char)at[1]))
		at = strchrnul(at + 1, '#');
	*at = '\0';
}

/* `*set` is NULL in a section that is not used. */
static struct error *parse_line(struct metric_sets *sets, const char *line, const char *origin,
				struct metric_set **set, bool *in_section)
{
	TRY(refuse_typeset(line, false));
	const char *closing = strchr(line, ']'), *equals = strchr(line, '=');
	if (*line == '[' && closing) {
		AUTO_FREE char *name = trimmed_copy(line + 1, (size_t)(closing - line - 1));
		*in_section = true;
		*set = NULL;
		struct metric_set begun = { arena_strdup(&sets->arena, name),
					    arena_strdup(&sets->arena, origin) };
		if (!is_for_cpu(sets, closing + 1))
			vector_push(&sets->for_others, begun);
		else if (!set_named(sets, name))
			*(*set = vector_extend(&sets->list, 1)) = begun;
		return NULL;
	}
	if (!equals || !*in_section)
		return error_usage(
			"write [SET], and below it events = EVENTS and NAME = EXPRESSION");
	if (!*set)
		return NULL;
	AUTO_FREE char *key = trimmed_copy(line, (size_t)(equals - line));
	if (same_spelling(key, "events")) {
		TRY(add_events(&sets->arena, *set, equals + 1));
	} else {
		vector_push(&(*set)->formulas, arena_strdup(&sets->arena, line));
		vector_push(&(*set)->formula_origins, arena_strdup(&sets->arena, origin));
	}
	return (*set)->events.count > SET_ITEMS_MAX || (*set)->formulas.count > SET_ITEMS_MAX
		       ? error_usage("a set may have %d events, and as many formulas",
				     SET_ITEMS_MAX)
		       : NULL;
}

struct error *metric_sets_parse(struct metric_sets *sets, const char *text, const char *source)
{
	struct metric_set *set = NULL;
	bool in_section = false;
	for (size_t number = 1, length; *text; text += length, number++) {
		length = strcspn(text, "\r\n");
		AUTO_FREE char *typed = xstrndup(text, length);
		make_spaces_plain(typed);
		AUTO_FREE char *line = trimmed_copy(typed, strlen(typed));
		length += starts_with(text + length, "\r\n") ? 2 : text[length] != '\0';
		cut_comment(line);
		AUTO_FREE char *origin = xasprintf("%s:%zu", source, number);
		if (*line)
			TRY(error_prefix(parse_line(sets, line, origin, &set, &in_section),
					 "%s: ", origin));
	}
	return NULL;
}

static struct error *parse_file(struct metric_sets *sets, const char *path)
{
	AUTO_FREE char *text = xcalloc(FILE_BYTES_MAX + 2, 1);
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, FILE_BYTES_MAX + 1, file) : 0;
	int os_error = !file || ferror(file) ? errno : 0;
	if (file)
		(void)fclose(file);
	if (os_error)
		return error_from_errno(os_error, "cannot read %s", path);
	if (size > FILE_BYTES_MAX)
		return error_usage("%s is over the limit of %d bytes", path, FILE_BYTES_MAX);
	if (strlen(text) < size)
		return error_usage("%s is not UTF-8 text; save it as that", path);
	return metric_sets_parse(sets, text, path);
}

/* How many operations an Arm core can begin in a cycle; 0 if that is not known. */
static unsigned long find_slots(struct metric_sets *sets, bool is_own)
{
	static const struct {
		const char *pattern;
		unsigned slots;
	} known[] = { { "0x*d49? neoverse-n3", 5 },
		      { "neoverse-v1 neoverse-n2-v2", 8 },
		      { "neoverse-v3", 10 } };
	AUTO_VECTOR string_vector pmus = { 0 };
	if (is_own)
		list_folder(&sets->arena, pmu_path(&sets->arena, "/"), &pmus);
	vector_for_each(pmu, &pmus) {
		const char *slots = pmu_read(&sets->arena, *pmu, "caps/slots");
		if (slots && strtoul(slots, NULL, 0))
			return strtoul(slots, NULL, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (is_for_cpu(sets, known[i].pattern))
			return known[i].slots;
	return 0;
}

static void add_constant(struct metric_sets *sets, const char *name, unsigned long value)
{
	vector_push(&sets->constants, arena_printf(&sets->arena, "#%s=%lu", name, value));
}

struct error *metric_sets_load(struct metric_sets *sets, const char *model,
			       const string_vector *files)
{
	sets->cpu = vendor_cpu_of(&sets->arena, model);
	AUTO_FREE char *smt =
		read_text_file("%s/devices/system/cpu/smt/active", getenv("SYSFS_PATH") ?: "/sys");
	add_constant(sets, "smt_on", model ? !sets->cpu.is_arm : smt && *smt == '1');
	add_constant(sets, "num_cpus", (unsigned long)sysconf(_SC_NPROCESSORS_ONLN));
	unsigned long slots = find_slots(sets, !model);
	if (slots)
		add_constant(sets, "slots", slots);
	vector_for_each(path, files)
		TRY(parse_file(sets, *path));
	return metric_sets_parse(sets, our_metric_sets, "sets.txt");
}

struct error *metric_sets_find(const struct metric_sets *sets, const char *name,
			       const struct metric_set **set)
{
	/* These are perf's names for it. */
	bool is_topdown = same_spelling(name, "TopdownL1") || same_spelling(name, "TopdownL2") ||
			  same_spelling(name, "PipelineL1");
	*set = set_named(sets, name) ?: is_topdown ? set_named(sets, "topdown") : NULL;
	if (*set)
		return NULL;
	struct error *error =
		error_usage("-M: there is no set '%s' for this CPU, %s", name, sets->cpu.id);
	vector_for_each(other, &sets->for_others)
		if (same_spelling(other->name, name)) {
			error = error_append(error, ", only for others, as at %s", other->origin);
			break;
		}
	error = error_append(error, "; it has");
	vector_for_each(known, &sets->list)
		error = error_append(error, "%s %s", known == sets->list.items ? "" : ",",
				     known->name);
	return error_append(error, ", and --metrics-file adds more");
}

const char *metric_sets_request(struct arena *arena, size_t first, const string_vector *files,
				const string_vector *names)
{
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	output_printf(&text, SETS_REQUEST "%zu", first);
	vector_for_each(path, files) {
		output_shell_word(&text, "--metrics-file");
		output_shell_word(&text, *path);
	}
	vector_for_each(name, names) {
		output_shell_word(&text, "-M");
		output_shell_word(&text, *name);
	}
	return arena_strdup(arena, output_text(&text));
}
