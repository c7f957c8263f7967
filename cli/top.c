#include "base/clock.h"
#include "cli/messages.h"
#include "cli/reader.h"
#include "cli/sampling_flags.h"
#include "cli/target_flags.h"
#include "report/browse/browser.h"
#include "report/tables/print.h"
#include "report/tables/text_table.h"

#include <signal.h>

enum {
	UPDATE_MS_MIN = 100,
	PRINTED_ROWS = 20,
};

struct top_options {
	struct sampling_options sampling;
	string_vector metrics;
	const char *update;
	bool prints, own_code;
};

#define FIELD(name) offsetof(struct top_options, name)

static const struct flag top_flags[] = {
	{ 'd', "update", FLAG_TEXT, FIELD(update), "DURATION",
	  "the time between updates; a bare number is seconds (default: 1s)" },
	{ 'o', "output", FLAG_TEXT, FIELD(sampling.record.output), "FILE",
	  "the key s saves the last 30 s as FILE.1, FILE.2... (default: leadsamp.data)" },
	{ 0, "metric", FLAG_TEXTS, FIELD(metrics), "NAME=EXPRESSION",
	  "add a column, such as mpki=1000*cache-misses/instructions" },
	{ 0, "own-code", FLAG_SWITCH, FIELD(own_code), NULL, OWN_CODE_HELP },
	{ 0, "stdio", FLAG_SWITCH, FIELD(prints), NULL,
	  "print a table for each update, as off a terminal" },
	{ 0 },
};

static void top_options_deinit(struct top_options *options)
{
	sampling_options_deinit(&options->sampling);
	vector_deinit(&options->metrics);
}

static struct error *print_update(struct live *live, const struct query *query,
				  struct destination *destination)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	TRY(dataset_ask(live_dataset(live), query, &profile));
	CLEANUP(table_deinit) struct table table = { 0 };
	tabulate_profile(&profile, &(struct table_request){ destination->columns, PRINTED_ROWS },
			 &table);
	print_prose(destination, STYLE_BOLD, live_status(live));
	table_fit(&table, destination->columns);
	print_omissions(&table, destination);
	table_print(&table, destination);
	output_char(&destination->output, '\n');
	if (live_fd(live) < 0)
		print_findings(&profile.findings, destination);
	return NULL;
}

/* Ctrl-C reaches the recorder too, which then ends the stream. */
static struct error *print_updates(struct live *live, const struct query *query)
{
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGPIPE, SIG_IGN);
	struct destination destination;
	TRY(destination_open(&destination, NULL, false));
	struct error *error = NULL;
	for (bool updated; !error && live_fd(live) >= 0 && output_send(&destination.output);)
		error = live_take(live, &updated)
				?: updated ? print_update(live, query, &destination)
					   : NULL;
	return error_first(error, destination_close(&destination));
}

static struct error *run_top(int argc, char **argv, int *status)
{
	CLEANUP(top_options_deinit) struct top_options options = { 0 };
	struct target_options *target = &options.sampling.record.target;
	TRY(parse_flags(&top_command, argc, argv, &options, &target->command));
	TRY(sampling_options_settle(&options.sampling));
	uint64_t update_ns;
	TRY(error_prefix(parse_duration(options.update ?: "1", NS_PER_S, &update_ns), "-d: "));
	if (update_ns < UPDATE_MS_MIN * NS_PER_MS)
		return error_usage("-d is at least %d ms; for finer steps, use 'leadsamp stat -I'",
				   UPDATE_MS_MIN);
	target->all_cpus |= !*target->command && !target->pids.count && !target->tids.count &&
			    !target->cpus.count && !target->cgroup;
	bool draws = isatty(STDOUT_FILENO) && !options.prints;
	AUTO_DESTROY(live) *live = NULL;
	TRY(live_create(&options.sampling.record, update_ns, draws,
			options.sampling.quiet ? NULL : say_notice, &live));
	struct filter filter = { .own_code = options.own_code };
	struct query query = { &filter, .sort = SORT_BY_FUNCTION, .metrics = &options.metrics };
	CLEANUP(profile_deinit) struct profile trial = { 0 };
	TRY(dataset_ask(live_dataset(live), &query, &trial));
	TRY(draws ? browse(live_dataset(live),
			   &(struct question){ .filter = filter, .metrics = &options.metrics },
			   live)
		  : print_updates(live, &query));
	*status = live_exit_status(live);
	return NULL;
}

const struct command top_command = {
	.name = "top",
	.operands = "[[--] COMMAND]",
	.summary = "browse a running program, in which recent samples weigh most",
	.details =
		"With no COMMAND, -p, -t, -C or -G, it measures every CPU. The keys are those of "
		"browse; p freezes the view, and s saves the recent past. While it draws, "
		"COMMAND's "
		"input and output are /dev/null.",
	.flag_sets =
		(const struct flag_set[]){
			{ top_flags },
			{ sampling_flags, FIELD(sampling) },
			{ target_flags, FIELD(sampling.record.target) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp top -p 4242",
			  "what a running process does now, and who calls it" },
			{ 0 },
		},
	.runs_workload = true,
	.run = run_top,
};
