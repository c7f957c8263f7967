#include "query/rerun.h"

#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/metric.h"
#include "base/string_table.h"
#include "base/units.h"
#include "format/schema.h"
#include "ledger/account/account.h"

#include <inttypes.h>
#include <unistd.h>

enum {
	/* A longer one would bury the advice. */
	BRIEF_COMMAND_BYTES_MAX = 200,
};

struct speller {
	const struct description *description;
	const struct rerun *change;
	uint32_t events; /* that are kept, for -e */
	const char *sets; /* the flags that give the rest, or NULL */
};

struct period {
	uint64_t value; /* 0 for the default */
	bool in_hz;
};

bool is_silenced_member(const struct event *event)
{
	if (event->spelling)
		return event->asked & ASKED_LEADER_ONLY && event->asked & ASKED_AS_MEMBER;
	return !(event->flags & EVENT_SAMPLES) && !event->unavailable;
}

bool is_never_sampled(const char *name)
{
	return strstr(name, "topdown-");
}

static const char *find_sets(const struct description *description, uint32_t *first)
{
	vector_for_each(text, &description->formulas) {
		if (!starts_with(*text, SETS_REQUEST))
			continue;
		char *flags;
		unsigned long number = strtoul(*text + strlen(SETS_REQUEST), &flags, 10);
		if (number < description->events.count) {
			*first = (uint32_t)number;
			return flags;
		}
	}
	*first = description->formulas.count ? 0 : (uint32_t)description->events.count;
	return NULL;
}

bool find_set_events(const struct description *description, uint32_t *first)
{
	return find_sets(description, first) || !description->formulas.count;
}

/* Those of an event, or with FLAG_OF_CALLS those that chose the calls. */
static void print_flags(struct output *line, const struct description *description, uint32_t event)
{
	vector_for_each(flag, &description->flags) {
		if (flag->event != event)
			continue;
		output_shell_word(line, flag->name);
		if (*flag->value)
			output_shell_word(line, flag->value);
	}
}

static bool has_flags(const struct description *description, uint32_t from, uint32_t end)
{
	vector_for_each(flag, &description->flags)
		if (flag->event >= from && flag->event < end)
			return true;
	return false;
}

/* A flag holds for its whole -e. With calls, the recorder joins the events of each -e anyway. */
static bool stands_apart(const struct description *description, uint32_t event)
{
	return description->call_kinds.count && has_flags(description, event - 1, event + 1);
}

static uint32_t group_end(const struct speller *speller, uint32_t leader)
{
	const struct event *events = speller->description->events.items;
	uint32_t end = leader + 1;
	while (end < speller->events && !stands_apart(speller->description, end) &&
	       (events[end].leader != end || events[end].asked & ASKED_AS_MEMBER))
		end++;
	return end;
}

static bool gains_clock(const struct speller *speller, uint32_t leader)
{
	return speller->change->clock_leads &&
	       !(speller->description->events.items[leader].flags & EVENT_CLOCK);
}

static struct period period_of(const struct speller *speller, uint32_t index)
{
	const struct event *event = &speller->description->events.items[index];
	if (!index && speller->change->period)
		return (struct period){ speller->change->period };
	if (speller->change->default_periods || !(event->asked & ASKED_PERIOD))
		return (struct period){ 0 };
	return (struct period){ event->period, event->flags & EVENT_FREQUENCY };
}

/* -c and -F set every leader, so several groups need terms instead. */
static bool period_is_a_flag(const struct speller *speller, uint32_t index)
{
	return !index && !speller->sets && group_end(speller, 0) == speller->events;
}

static void print_name(struct output *line, const char *name, const struct rerun *change)
{
	size_t length = strcspn(name, "#");
	if (change->with_kernel && length > 2 && !strncmp(name + length - 2, ":u", 2))
		length -= 2;
	output_bytes(line, name, length);
}

static void print_event(struct output *line, const struct speller *speller, uint32_t index)
{
	const struct event *event = &speller->description->events.items[index];
	const char *closing = event->spelling ? strrchr(event->spelling, '/') : NULL;
	if (!closing || closing == event->spelling) {
		print_name(line, event->name, speller->change);
		return;
	}
	struct period period = period_of(speller, index);
	bool adds_term = period.value && !period_is_a_flag(speller, index);
	bool has_terms = closing[-1] != '/';
	output_bytes(line, event->spelling,
		     (size_t)(closing - event->spelling) - !(has_terms || adds_term));
	if (adds_term)
		output_printf(line, "%s%s=%" PRIu64, has_terms ? "," : "",
			      period.in_hz ? "freq" : "period", period.value);
	const char *separator = has_terms || adds_term ? "" : ":";
	output_string(line, *separator ? "" : "/");
	bool drops_user = speller->change->with_kernel && !strchr(closing, 'k');
	for (const char *modifier = closing + 1; *modifier; modifier++) {
		if (*modifier == 'u' && drops_user)
			continue;
		output_printf(line, "%s%c", separator, *modifier);
		separator = "";
	}
}

static void print_group(struct output *line, const struct speller *speller, uint32_t leader)
{
	uint32_t end = group_end(speller, leader);
	bool braced = end > leader + 1 || gains_clock(speller, leader);
	bool silenced = false;
	output_string(line, gains_clock(speller, leader) ? "{task-clock," : braced ? "{" : "");
	for (uint32_t event = leader; event < end; event++) {
		output_string(line, event > leader ? "," : "");
		print_event(line, speller, event);
		silenced |= is_silenced_member(&speller->description->events.items[event]);
	}
	if (braced)
		output_string(line, silenced && !speller->change->members_sample ? "}:S" : "}");
}

static void print_period_flag(struct output *line, struct period period)
{
	if (period.value)
		output_printf(line, " %s %" PRIu64, period.in_hz ? "-F" : "-c", period.value);
}

/* The events of one -e that take a --filter share it, and so do those that take a --field. */
static void print_group_flags(struct output *line, const struct speller *speller, uint32_t leader)
{
	CLEANUP(string_table_deinit) struct string_table printed = { 0 };
	for (uint32_t event = leader, end = group_end(speller, leader); event < end; event++) {
		CLEANUP(output_deinit) struct output flags;
		output_init(&flags, OUTPUT_TO_MEMORY, NULL);
		print_flags(&flags, speller->description, event);
		if (flags.buffer.count && !string_table_find(&printed, output_text(&flags)))
			output_printf(line, " %s", output_text(&flags));
		string_table_add(&printed, output_text(&flags));
	}
}

static void print_events(struct output *line, const struct speller *speller)
{
	if (!speller->events)
		return;
	for (uint32_t leader = 0; leader < speller->events;) {
		CLEANUP(output_deinit) struct output word;
		output_init(&word, OUTPUT_TO_MEMORY, NULL);
		uint32_t first = leader;
		do {
			output_string(&word, leader > first ? "," : "");
			print_group(&word, speller, leader);
			leader = group_end(speller, leader);
		} while (leader < speller->events &&
			 !has_flags(speller->description, first, group_end(speller, leader)));
		output_string(line, " -e");
		output_shell_word(line, output_text(&word));
		print_group_flags(line, speller, first);
	}
	if (period_is_a_flag(speller, 0))
		print_period_flag(line, period_of(speller, 0));
}

/* -c and -F reach the leaders of sets, but no flag reaches their members. */
static bool sets_can_stay(const struct speller *speller, uint32_t first)
{
	const struct description *description = speller->description;
	for (uint32_t event = first; event < speller->events; event++)
		if (description->events.items[event].asked & ASKED_AS_MEMBER
			    ? period_of(speller, event).value
			    : gains_clock(speller, event))
			return false;
	return true;
}

/* Fewer events: those of -e go first, and then the last set. False if only one set is left. */
static bool print_sets(struct output *line, const struct speller *speller, uint32_t first)
{
	size_t length = strlen(speller->sets);
	if (speller->change->halved && !first) {
		const char *one = strstr(speller->sets, " -M "), *last = one;
		for (const char *at = one; at; at = strstr(at + 1, " -M "))
			last = at;
		if (last == one)
			return false;
		length = (size_t)(last - speller->sets);
	}
	output_bytes(line, speller->sets, length);
	print_period_flag(line, period_of(speller, first));
	return true;
}

static void print_workload(struct output *line, const struct description *description, bool brief)
{
	size_t length = strlen(description->command);
	if (!length && *description->target)
		return;
	/* That of a perf.data file is perf's own, and nothing says what it measured. */
	bool known = length && !starts_with(description->producer, "perf");
	bool shown = known && (!brief || length <= BRIEF_COMMAND_BYTES_MAX);
	output_printf(line, " -- %s", shown ? description->command : "COMMAND");
}

char *rerun_command(const struct description *description, const struct rerun *change)
{
	static const char *const call_graph_flags[CALL_GRAPH_OTHER + 1] = {
		[CALL_GRAPH_FRAME_POINTER] = "--call-graph fp",
		[CALL_GRAPH_JOINED] = "-g",
		[CALL_GRAPH_DWARF] = "--call-graph dwarf",
	};
	uint32_t events = (uint32_t)description->events.count;
	while (events > 1 && !event_has_counter(&description->events.items[events - 1]))
		events--;
	struct speller speller = { description, change, events };
	uint32_t first;
	const char *sets = find_sets(description, &first);
	if (sets && sets_can_stay(&speller, first)) {
		speller.sets = sets;
		speller.events = change->halved ? 0 : first;
	} else if (change->halved) {
		speller.events = (events + 1) / 2;
	}
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, change->with_kernel && geteuid() ? "sudo " : "");
	output_string(&line, "leadsamp record");
	print_events(&line, &speller);
	if (speller.sets && !print_sets(&line, &speller, first))
		return NULL;
	CLEANUP(output_deinit) struct output calls;
	output_init(&calls, OUTPUT_TO_MEMORY, NULL);
	print_flags(&calls, description, FLAG_OF_CALLS);
	/* Earlier releases stored no flags. */
	if (!calls.buffer.count && description_has_regions(description))
		output_string(&calls, "--regions");
	const char *flags[] = { change->flags, call_graph_flags[description->call_graph],
				output_text(&calls),
				description_has_waits(description) ? "--off-cpu" : NULL,
				description->target };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i] && *flags[i])
			output_printf(&line, " %s", flags[i]);
	print_workload(&line, description, change->brief);
	return xstrdup(output_text(&line));
}

char *hint_at_waits(const struct description *description, const struct summary *summary,
		    bool wanted_cpu)
{
	uint64_t cpu_ns;
	if (!run_mostly_waited(description, summary, &cpu_ns))
		return NULL;
	if (wanted_cpu)
		return xasprintf(
			"it waited for a CPU, and got only %s of CPU time in %s. Other work "
			"or a cgroup's limit kept it from running",
			format_duration(cpu_ns).text, format_duration(summary->wall_ns).text);
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_printf(&line,
		      "it mostly waited, with %s of CPU time in %s. To see where: "
		      "leadsamp record --off-cpu%s%s",
		      format_duration(cpu_ns).text, format_duration(summary->wall_ns).text,
		      *description->target ? " " : "", description->target);
	print_workload(&line, description, true);
	return xstrdup(output_text(&line));
}
