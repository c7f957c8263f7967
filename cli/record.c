#include "base/escape.h"
#include "base/units.h"
#include "cli/messages.h"
#include "cli/sampling_flags.h"
#include "cli/target_flags.h"
#include "format/schema.h"
#include "query/relevance.h"
#include "query/rerun.h"
#include "record/session/signals.h"

static const struct flag record_flags[] = {
	{ 'o', "output", FLAG_TEXT, offsetof(struct record_options, output), "FILE",
	  "where to (default: leadsamp.data); %h is the host, %p the pid, %q{NAME} a variable" },
	{ 'd', "data", FLAG_SWITCH, offsetof(struct record_options, data_addresses), NULL,
	  "name the variable and the mapping that each page fault or watchpoint touched; "
	  "without -e, sample page-faults" },
	{ 0, "last", FLAG_DURATION, offsetof(struct record_options, last_ns), "DURATION",
	  "keep only this much, and write it at the end; SIGUSR2 writes it now, as FILE.1, "
	  "FILE.2..." },
	{ 0, "snapshot-over", FLAG_DURATION, offsetof(struct record_options, snapshot_over_ns),
	  "DURATION",
	  "with --last: a call that takes longer writes a snapshot, at most one in each such "
	  "span" },
	{ 0, "switch-output", FLAG_OPTIONAL_TEXT, offsetof(struct record_options, switch_output),
	  "[DURATION|SIZE|signal]",
	  "begin a new whole recording, as FILE.1, FILE.2..., at SIGUSR2 and after each 10s or "
	  "100M" },
	{ 0 },
};

static void output_amount(struct output *line, uint64_t count, const char *noun)
{
	output_printf(line, "%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

static void output_period(struct output *line, const struct account *account)
{
	const struct event *leader = account->description->events.items;
	uint64_t median = histogram_quantile(&account->events.items->periods, 0.5);
	if (median && leader->flags & EVENT_CLOCK)
		output_printf(line, ", one every %s of %s", format_duration(median).text,
			      leader->name);
	else if (median)
		output_printf(line, ", one every %s %s", format_count(median).text, leader->name);
}

static void output_losses(struct output *line, const struct recording_status *recording_status,
			  bool even_if_none)
{
	uint64_t records = 0, stretches = 0;
	for (size_t kind = 0; kind < ARRAY_SIZE(recording_status->lost); kind++) {
		records += recording_status->lost[kind].records;
		stretches += recording_status->lost[kind].stretches;
	}
	bool missed_tasks = findings_have(&recording_status->notes, FINDING_MISSED_TASKS);
	if (!records && !stretches && !missed_tasks && !even_if_none)
		return;
	output_string(line, "; ");
	if (records)
		output_amount(line, records, "record");
	else if (stretches)
		output_string(line, "some records");
	else if (missed_tasks)
		output_string(line, "some tasks");
	else
		output_string(line, "nothing");
	output_string(line, " lost");
}

/* The lack of the kernel's samples is the same in each run of a user, so it is the least news. */
static int urgency(const struct finding *finding)
{
	return finding->kind == FINDING_USER_ONLY ? -1 : (int)finding_kinds[finding->kind].severity;
}

static bool fits_a_line(const char *text)
{
	return inert_width(text) <= message_columns();
}

/* For those who chose no events: one line, with what matters most and the codes of the rest. */
static void say_gravest(const struct findings *findings, const char *hint, const char *path)
{
	const struct finding *gravest = NULL;
	vector_for_each(finding, &findings->list)
		if (!gravest || urgency(finding) > urgency(gravest))
			gravest = finding;
	/* A run that waited has few samples for that reason. */
	if (hint && (!gravest || urgency(gravest) < SEVERITY_MISSING) &&
	    !findings_have(findings, FINDING_KILLED) && !findings_have(findings, FINDING_IDLE)) {
		say_notice(hint);
		return;
	}
	if (!gravest)
		return;
	CLEANUP(output_deinit) struct output others;
	output_init(&others, OUTPUT_TO_MEMORY, NULL);
	bool is_named[FINDING_KINDS] = { 0 };
	vector_for_each(finding, &findings->list)
		if (finding != gravest && !is_named[finding->kind]) {
			is_named[finding->kind] = true;
			output_printf(&others, "%s%s", others.buffer.count ? ", " : ". Also ",
				      finding->code);
		}
	CLEANUP(output_deinit) struct output check;
	output_init(&check, OUTPUT_TO_MEMORY, NULL);
	output_string(&check, "see leadsamp check");
	if (strcmp(path, "leadsamp.data") != 0 && strcmp(path, "-") != 0)
		output_shell_word(&check, path);
	int codes_length = (int)others.buffer.count;
	if (others.buffer.count)
		output_printf(&others, ": %s", output_text(&check));
	AUTO_FREE char *cause = finding_cause(gravest);
	/* The advice is given up only for a line that then fits. */
	AUTO_FREE char *whole =
		xasprintf("%s: %s%s", gravest->code, gravest->message, output_text(&others));
	AUTO_FREE char *brief =
		others.buffer.count
			? xasprintf("%s: %s%s", gravest->code, cause, output_text(&others))
			: xasprintf("%s: %s; %s", gravest->code, cause, output_text(&check));
	AUTO_FREE char *bare =
		xasprintf("%s: %s%.*s", gravest->code, cause, codes_length, output_text(&others));
	say_notice(fits_a_line(whole)	? whole
		   : fits_a_line(brief) ? brief
		   : fits_a_line(bare)	? bare
					: whole);
}

/* What the summary gives up to fit a terminal, in this order. */
enum omission {
	OMIT_NOTHING,
	OMIT_PERIOD,
	OMIT_TASKS,
	OMIT_NO_LOSSES,
};

static void output_allocations(struct output *line, const struct account *account)
{
	for (uint32_t i = 0; i < account->events.count; i++) {
		const struct event *event = &account->description->events.items[i];
		if (event->flags & EVENT_WEIGHED && !*event->unit && !event->unavailable) {
			output_string(line, "; ");
			output_amount(line, account->events.items[i].total, "allocation");
		}
	}
}

static char *summarize(const struct record_options *options, const char *path,
		       const struct transcript *transcript, enum omission omission)
{
	const struct account *account = transcript->account;
	uint64_t samples = 0, waited_ns = 0;
	for (uint32_t event = 0; event < account->events.count; event++)
		if (event_is_duration(account->description, event))
			waited_ns += account->events.items[event].total;
		else if (event_leads(account->description, event) &&
			 event_has_counter(&account->description->events.items[event]))
			samples += account->events.items[event].samples;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_amount(&line, samples, "sample");
	if (omission < OMIT_TASKS) {
		output_string(&line, " from ");
		output_amount(&line, transcript->tasks, "task");
	}
	if (omission < OMIT_PERIOD)
		output_period(&line, account);
	if (description_has_waits(account->description))
		output_printf(&line, ", and %s of waits", format_duration(waited_ns).text);
	output_allocations(&line, account);
	if (account->description->call_kinds.count) {
		output_string(&line, "; ");
		bool has_regions = description_has_regions(account->description);
		output_amount(&line, transcript->calls, has_regions ? "call" : "system call");
		if (has_regions)
			output_string(&line, options->syscalls ? " of regions and the system"
							       : " of regions");
	}
	if (transcript->inexact_calls)
		output_printf(&line, ", and %s inexact",
			      format_count(transcript->inexact_calls).text);
	output_losses(&line, transcript->recording_status, omission < OMIT_NO_LOSSES);
	if (findings_have(&account->findings, FINDING_KILLED))
		output_printf(
			&line, "; the command died of %s",
			format_signal(transcript->recording_status->summary.exit_status - SIGNALLED)
				.text);
	output_string(&line, "; ");
	/* More than --last is kept: whole rounds, and the calls that --snapshot-over may need. */
	uint64_t from_ns = transcript->kept_from_ns ?: account->description->start_ns;
	if (options->last_ns)
		output_printf(
			&line, "%s %s are ", transcript->kept_from_ns ? "the last" : "all",
			format_duration(transcript->recording_status->summary.end_ns - from_ns)
				.text);
	return xasprintf("%s%s in %s", output_text(&line), format_size(transcript->size_bytes).text,
			 strcmp(path, "-") ? path : "standard output");
}

static void say_closing_line(const struct record_options *options, const char *path,
			     const struct transcript *transcript, bool wanted_cpu)
{
	const struct account *account = transcript->account;
	AUTO_FREE char *hint = hint_at_waits(account->description,
					     &transcript->recording_status->summary, wanted_cpu);
	if (options->events.count || options->sets.lists.count) {
		say_findings(&account->findings);
		if (hint)
			say_notice(hint);
	} else {
		say_gravest(&account->findings, hint, path);
	}
	AUTO_FREE char *line = NULL;
	for (enum omission omission = 0; omission <= OMIT_NO_LOSSES && !(line && fits_a_line(line));
	     omission++) {
		free(line);
		line = summarize(options, path, transcript, omission);
	}
	say_notice(line);
}

static struct error *run(int argc, char **argv, int *status)
{
	CLEANUP(sampling_options_deinit) struct sampling_options options = { 0 };
	TRY(parse_flags(&record_command, argc, argv, &options, &options.record.target.command));
	TRY(sampling_options_settle(&options));
	static const struct record_listener spoken = { say_notice, say_closing_line }, silent;
	return record(&options.record, options.quiet ? &silent : &spoken, status);
}

const struct command record_command = {
	.name = "record",
	.operands = "[--] COMMAND",
	.summary = "sample groups of counters into a file",
	.details = "Every thread and child of COMMAND is measured. With -p, -t, -a, -C or -G, "
		   "COMMAND is optional, and only sets how long to measure.\n"
		   "The exit status is the command's own, or 125 if leadsamp fails.",
	.flag_sets =
		(const struct flag_set[]){
			{ record_flags, offsetof(struct sampling_options, record) },
			{ sampling_flags, 0 },
			{ target_flags, offsetof(struct sampling_options, record.target) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp record -- make -j2",
			  "profile a build with the default events" },
			{ "leadsamp record -e '{cycles,instructions}:S' -c 2M -- ./app",
			  "read both counters every two million cycles" },
			{ "leadsamp record --off-cpu -- ./app",
			  "where it runs, and where it waits" },
			{ "leadsamp record --region ./app:parse -- ./app",
			  "the exact counts of each call" },
			{ "leadsamp record -p 4242 --timeout 10s",
			  "call graphs of a running process" },
			{ 0 },
		},
	.runs_workload = true,
	.run = run,
};
