#include "base/units.h"
#include "cli/reader.h"
#include "report/check/print.h"
#include "report/machine/known_work.h"
#include "report/machine/machine.h"
#include "report/tables/print.h"

#include <unistd.h>

/* In the order of --format's choices. */
enum check_format {
	CHECK_TEXT,
	CHECK_JSON,
};

struct check_options {
	struct reader_options reader;
	enum check_format format;
	bool machine;
};

static const struct flag check_flags[] = {
	{ 0, "format", FLAG_CHOICE, offsetof(struct check_options, format), "text|json",
	  "(default: text)" },
	{ 0, "machine", FLAG_SWITCH, offsetof(struct check_options, machine), NULL,
	  "check this machine instead of a file: what it can do, and whether it counts known work "
	  "truly; the status is 4 if it does not, and 1 if nothing could be tried" },
	{ 0 },
};

static void check_options_deinit(struct check_options *options)
{
	reader_options_deinit(&options->reader);
}

static void print_checkup_json(const struct checkup *checkup, struct destination *destination)
{
	struct data_writer writer = data_writer_to(&destination->output, DATA_JSON);
	open_object(&writer, NULL);
	write_profile(&writer, &checkup->profile, false);
	close_object(&writer);
}

static struct error *run_known_work(const char *work_text, const char *amount_text)
{
	uint64_t work, amount;
	TRY(parse_count(work_text, &work));
	TRY(parse_count(amount_text, &amount));
	if (work >= KNOWN_WORKS)
		return error_usage("there is no such work");
	do_known_work((enum known_work)work, amount);
}

static struct error *check_machine(struct check_options *options, char **operands, int *status)
{
	struct reader_options *reader = &options->reader;
	TRY(filter_parse(&reader->typed, &reader->arena, &reader->filter));
	if (*operands || reader->inputs.count || filter_is_active(&reader->filter) ||
	    filter_needs_stacks(&reader->filter) || reader->filter.critical_path)
		return error_usage("--machine reads no recording, so it takes no file or filter");
	CLEANUP(machine_check_deinit) struct machine_check check = { 0 };
	machine_check_run(&check);

	struct destination destination;
	TRY(destination_open(&destination, reader->output, false));
	if (options->format == CHECK_TEXT)
		print_machine_text(&check, &destination);
	else
		print_machine_json(&check, &destination.output);
	TRY(destination_close(&destination));
	if (machine_check_failures(&check))
		*status = STATUS_TRIPPED;
	else if (!machine_check_count(&check, TRIAL_TRUE))
		*status = STATUS_FAILURE;
	return NULL;
}

static struct error *run_check(int argc, char **argv, int *status)
{
	if (argc == 4 && !strcmp(argv[1], KNOWN_WORK_FLAG))
		return run_known_work(argv[2], argv[3]);
	CLEANUP(check_options_deinit) struct check_options options = { 0 };
	char **operands;
	TRY(parse_flags(&check_command, argc, argv, &options, &operands));
	if (options.machine)
		return check_machine(&options, operands, status);
	TRY(reader_options_finish(&options.reader, operands, 1));
	bool as_text = options.format == CHECK_TEXT;
	const struct checkup_request request = {
		.paths = &options.reader.inputs,
		.filter = &options.reader.filter,
		.columns = options.reader.output ? 0 : terminal_columns(STDOUT_FILENO),
		.with_activity = as_text,
	};
	CLEANUP(checkup_deinit) struct checkup checkup = { 0 };
	TRY(checkup_build(&request, &checkup));

	struct destination destination;
	TRY(reader_open_destination(&options.reader, as_text, &destination));
	(as_text ? print_checkup_text : print_checkup_json)(&checkup, &destination);
	TRY(destination_close(&destination));
	if (checkup_fails(&checkup))
		*status = STATUS_TRIPPED;
	else if (!checkup.profile.complete)
		*status = STATUS_INCOMPLETE;
	return NULL;
}

const struct command check_command = {
	.name = "check",
	.operands = "[FILE]",
	.summary = "whether a recording can be trusted, and what to change",
	.details = "Prints the findings with a command to try, each event's ledger, the periods "
		   "achieved, the samples over time on each CPU, losses and throttles, and the "
		   "share of code with no name. The exit status is 4 if over 5% of a leader's "
		   "count was lost, throttled or not covered, or else 3 if the recording is "
		   "incomplete or damaged.",
	.flag_sets =
		(const struct flag_set[]){
			{ check_flags },
			{ reader_flags, offsetof(struct check_options, reader) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp check", "what is wrong with leadsamp.data, if anything" },
			{ "leadsamp check --time 1s,2s", "a closer look at one second" },
			{ "leadsamp check --format json run.data",
			  "the ledger and findings, for a script" },
			{ "leadsamp check --machine", "try this machine, as for a bug report" },
			{ 0 },
		},
	.run = run_check,
};
