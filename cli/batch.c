#include "report/compare/batch_summary.h"

#include "base/escape.h"
#include "base/terminal.h"
#include "base/units.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/reader.h"
#include "cli/sampling_flags.h"
#include "cli/target_flags.h"

#include <signal.h>

enum {
	DEFAULT_RUNS = 10,
	DEFAULT_RUNS_UNTIL = 200,
};

struct batch_options {
	struct sampling_options sampling;
	struct batch batch;
	const char *until;
	char *folder; /* without a final slash */
};

#define FIELD(name) offsetof(struct batch_options, name)

static const struct flag batch_flags[] = {
	{ 'n', "runs", FLAG_COUNT, FIELD(batch.runs), "RUNS",
	  "of each command (default: 10); with --until, the most (default: 200)" },
	{ 0, "until", FLAG_TEXT, FIELD(until), "PERCENT",
	  "go on until the change in the main total is known to within this, either way" },
	{ 'o', "output", FLAG_TEXT, FIELD(batch.folder), "DIR",
	  "where to, as DIR/1/001.data and so on (default: runs)" },
	{ 0, "warmup", FLAG_COUNT_OR_ZERO, FIELD(batch.warmups), "RUNS",
	  "first run each command this often, and keep nothing (default: 0)" },
	{ 0, "prepare", FLAG_TEXT, FIELD(batch.prepare), "COMMAND",
	  "run this before each run, unmeasured" },
	{ 0 },
};

static void batch_options_deinit(struct batch_options *options)
{
	sampling_options_deinit(&options->sampling);
	free(options->folder);
}

static struct error *check_shell_command(const char *command)
{
	if (!command[strspn(command, " \t\n")])
		return error_usage("a command is empty; write 'true' to measure nothing");
	if (!strcmp(command, "--help"))
		exit(print_help(&batch_command));
	if (*command == '-')
		return error_usage("'%s' is not a command; put flags first, and each whole command "
				   "in quotes, as in: leadsamp batch -n 5 './old -x' './new -x'",
				   command);
	return refuse_pasted(command);
}

static struct error *settle(struct batch_options *options)
{
	struct batch *batch = &options->batch;
	TRY(sampling_options_settle(&options->sampling));
	if (options->until)
		TRY(error_prefix(parse_percent(options->until, &batch->until), "--until: "));
	if (options->until && batch->until == 0)
		return error_usage("--until: no number of runs reaches 0%%; try 2%%");
	batch->runs = batch->runs ?: options->until ? DEFAULT_RUNS_UNTIL : DEFAULT_RUNS;
	batch->record = &options->sampling.record;
	for (; batch->commands[batch->command_count]; batch->command_count++)
		TRY(check_shell_command(batch->commands[batch->command_count]));
	if (!batch->command_count)
		return error_usage("there is nothing to run; give each command in quotes, as in: "
				   "leadsamp batch './old input' './new input'");
	if (batch->runs > BATCH_RUNS_MAX || batch->warmups > BATCH_RUNS_MAX)
		return error_usage("-n and --warmup take at most %s runs",
				   format_count(BATCH_RUNS_MAX).text);
	if (!strcmp(batch->folder, "-"))
		return error_usage("-o: a batch is many files; name a folder");
	size_t length = strlen(batch->folder);
	while (length > 1 && batch->folder[length - 1] == '/')
		length--;
	batch->folder = options->folder = xstrndup(batch->folder, length);
	return NULL;
}

static struct error *run_with_progress(struct batch batch, bool quiet,
				       struct batch_outcome *outcome)
{
	CLEANUP(progress_deinit) struct progress progress;
	progress_init(&progress, "recording");
	if (!quiet) {
		batch.notice = say_notice;
		batch.advance = progress_update;
		batch.context = &progress;
	}
	return batch_run(&batch, outcome);
}

static struct error *print_next_command(const struct batch *batch)
{
	bool alone = batch->command_count == 1;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, STDOUT_FILENO, "standard output");
	/* A script gets the bare command. */
	if (isatty(STDOUT_FILENO))
		output_string(&line, "Next: ");
	output_string(&line, alone ? "leadsamp report" : "leadsamp compare");
	for (size_t i = 1; i <= batch->command_count; i++) {
		AUTO_FREE char *folder =
			xasprintf("%s%s/%zu", *batch->folder == '-' ? "./" : "", batch->folder, i);
		output_shell_word(&line, folder);
	}
	output_string(&line, alone ? "/*.data\n" : "\n");
	/* The runs are safe, whether or not anyone reads this. */
	signal(SIGPIPE, SIG_IGN);
	AUTO_DESTROY(error) *error = output_flush(&line);
	return line.os_error == EPIPE ? NULL : TAKE(error);
}

static void outcome_deinit(struct batch_outcome *outcome)
{
	arena_deinit(&outcome->arena);
}

static struct error *run_batch(int argc, char **argv, int *status)
{
	CLEANUP(batch_options_deinit)
	struct batch_options options = { .batch = { .folder = "runs" } };
	TRY(parse_flags(&batch_command, argc, argv, &options, &options.batch.commands));
	TRY(settle(&options));
	CLEANUP(outcome_deinit) struct batch_outcome outcome = { 0 };
	AUTO_DESTROY(error) *stop =
		run_with_progress(options.batch, options.sampling.quiet, &outcome);
	if (stop && !outcome.status)
		return TAKE(stop);
	if (stop)
		say("%s", stop->message);
	*status = outcome.status;
	if (options.sampling.quiet || !outcome.recorded)
		return NULL;
	AUTO_VECTOR string_vector lines = { 0 };
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	if (outcome.rounds)
		summarize_batch(&options.batch, &outcome, &lines, &findings);
	vector_for_each(line, &lines)
		say("%s", *line);
	say_findings_briefly(&findings);
	say("%s %s run%s in %s", stop ? "kept" : "recorded", format_count(outcome.recorded).text,
	    outcome.recorded == 1 ? "" : "s", options.folder);
	return outcome.rounds ? print_next_command(&options.batch) : NULL;
}

const struct command batch_command = {
	.name = "batch",
	.operands = "'COMMAND'...",
	.summary = "record commands many times, interleaved, for compare",
	.details = "Each COMMAND is a line for /bin/sh. Every round runs each one once, in a new "
		   "order. A run that fails stops the batch with its exit status, and so does "
		   "Ctrl-C; the finished runs are kept.",
	.flag_sets =
		(const struct flag_set[]){
			{ batch_flags },
			{ sampling_flags, FIELD(sampling) },
			{ target_flags, FIELD(sampling.record.target) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp batch './old input' './new input'",
			  "ten runs of each, in runs/1 and runs/2" },
			{ "leadsamp batch --until 2% ./old ./new",
			  "as many runs as it takes to know the change within 2%" },
			{ "leadsamp batch -n 5 --warmup 1 --prepare 'make clean' 'make' 'make "
			  "CC=clang'",
			  "two builds, each from a clean tree" },
			{ 0 },
		},
	.runs_workload = true,
	.run = run_batch,
};
