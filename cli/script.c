#include "script/script.h"

#include "cli/messages.h"
#include "cli/reader.h"
#include "format/schema.h"
#include "query/critical_path.h"
#include "query/replay/peak.h"
#include "script/every.h"
#include "script/perf_stat.h"

struct script_options {
	struct reader_options reader;
	struct script_request request;
};

#define FIELD(name) offsetof(struct script_request, name)

static const struct flag script_flags[] = {
	{ 'F', "fields", FLAG_TEXTS, FIELD(fields), "FIELD,...",
	  "the columns, in this order; +FIELD and -FIELD change the usual ones" },
	{ 0, "cumulative", FLAG_SWITCH, FIELD(cumulative), NULL,
	  "the sum of the rows so far, in place of each row's own counts" },
	{ 0, "members", FLAG_SWITCH, FIELD(members), NULL,
	  "add the samples that a group's members took of themselves" },
	{ 0, "raw", FLAG_SWITCH, FIELD(raw), NULL,
	  "every stored record in file order, with counters as running values" },
	{ 0, "regions", FLAG_SWITCH, FIELD(regions), NULL, "a row for each call of a region" },
	{ 0, "syscalls", FLAG_SWITCH, FIELD(syscalls), NULL, "a row for each system call" },
	{ 0, "every", FLAG_TEXT, FIELD(every), "STEP",
	  "sum the readouts by time or by work, as in 500us or instructions=10M" },
	{ 0, "ns", FLAG_SWITCH, FIELD(nanoseconds), NULL,
	  "times to the nanosecond in the formats text and perf too" },
	{ 0, "format", FLAG_CHOICE, FIELD(format), "text|csv|jsonl|perf",
	  "how to print (default: text)" },
	{ 0 },
};

static void script_options_deinit(struct script_options *options)
{
	reader_options_deinit(&options->reader);
	vector_deinit(&options->request.fields);
}

static struct error *add_all_findings(const struct replay *replay, const struct filter *filter,
				      struct findings *findings)
{
	CLEANUP(account_deinit) struct account account;
	account_init(&account, replay_description(replay));
	TRY(replay_take_account(replay, filter, &account));
	findings_add_all(findings, &account.findings);
	return NULL;
}

static struct error *print_recording(const struct script_options *options, struct replay *replay)
{
	bool is_live = replay_is_live(replay);
	CLEANUP(layout_deinit) struct layout layout = { 0 };
	CLEANUP(every_printer_deinit) struct every_printer every = { 0 };
	struct destination destination;
	TRY(options->request.every
		    ? every_printer_init(replay, &options->request, &destination, &every)
		    : layout_init(&layout, replay, &options->request));
	TRY(reader_open_destination(&options->reader,
				    options->request.format == SCRIPT_TEXT && !is_live,
				    &destination));
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	struct error *error = every.every ? every_print(&every, &findings)
					  : script_print(replay, &layout, &destination, &findings);
	TRY(error_first(error, destination_close(&destination)));
	/* The reader has gone, as head does, before the last readout was read. */
	if (is_live && destination.output.os_error)
		return NULL;
	if (destination.output.os_error || (options->request.filter->calls && !is_live))
		TRY(add_all_findings(replay, options->request.filter, &findings));
	if (options->request.filter->calls)
		findings_drop_those_of_samples(&findings);
	say_findings(&findings);
	return NULL;
}

static struct error *print_counts(const struct script_options *options,
				  const struct perf_file *file, int *status)
{
	AUTO_DESTROY(perf_stat) *stat = NULL;
	struct destination destination;
	TRY(perf_stat_create(file, &options->request, &destination, &stat));
	TRY(reader_open_destination(&options->reader, options->request.format == SCRIPT_TEXT,
				    &destination));
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	struct error *error = perf_stat_print(stat, &findings);
	TRY(error_first(error, destination_close(&destination)));
	say_findings(&findings);
	if (!perf_stat_is_whole(stat))
		*status = STATUS_INCOMPLETE;
	return NULL;
}

static struct error *run_script(int argc, char **argv, int *status)
{
	CLEANUP(script_options_deinit) struct script_options options = { 0 };
	char **operands;
	TRY(parse_flags(&script_command, argc, argv, &options, &operands));
	TRY(reader_options_finish(&options.reader, operands, 1));
	if (options.request.raw && options.request.cumulative)
		return error_usage("--raw has running values of its own; leave out --cumulative");
	if (options.request.raw && (filter_is_by_code(&options.reader.filter) ||
				    filter_hides_frames(&options.reader.filter)))
		return error_usage(
			"--raw shows records as they are stored; leave out the filters by "
			"function and object");
	if (options.request.raw && options.reader.filter.critical_path)
		return error_usage(
			"--raw shows records as they are stored; leave out --critical-path");
	if (options.request.raw && options.reader.filter.conditions.count)
		return error_usage(
			"--raw shows records that have no fields too; leave out --where");
	if (options.request.format == SCRIPT_PERF &&
	    (options.request.raw || options.request.cumulative || options.reader.metrics.count))
		return error_usage("--format perf has no room for --raw, --cumulative or --metric; "
				   "leave them out, or choose another format");
	if (options.request.every &&
	    (options.request.raw || options.request.cumulative || options.request.members ||
	     options.request.fields.count || options.request.format == SCRIPT_PERF))
		return error_usage(
			"--every has columns of its own; leave out -F, --raw, --members, "
			"--cumulative and --format perf");
	if (options.request.regions && options.request.syscalls)
		return error_usage(
			"--regions and --syscalls have different columns; ask for one at a time");
	options.reader.filter.calls = options.request.regions	 ? REGION_CALLS
				      : options.request.syscalls ? SYSCALL_CALLS
								 : NULL;
	if (options.reader.filter.calls &&
	    (options.request.raw || options.request.cumulative || options.request.members ||
	     options.request.every || options.request.format == SCRIPT_PERF))
		return error_usage("--%ss has rows of its own; leave out --raw, --members, "
				   "--every, --cumulative and --format perf",
				   options.reader.filter.calls);
	if (options.request.regions)
		TRY(refuse_code_filters(&options.reader));
	options.request.metrics = &options.reader.metrics;
	options.request.filter = &options.reader.filter;

	AUTO_DESTROY(replay) *replay = NULL;
	AUTO_DESTROY(perf_file) *counts = NULL;
	const struct filter *filter = options.request.filter;
	bool follows = !options.request.raw && options.request.format != SCRIPT_PERF &&
		       !filter->from_counts_back && !filter->to_counts_back &&
		       !filter->critical_path;
	TRY(replay_open_any(options.reader.inputs.items[0], follows, &replay, &counts));
	if (counts)
		return print_counts(&options, counts, status);
	TRY(replay_find_peak(replay, filter));
	TRY(critical_path_prepare(replay, filter, PATH_UNUSED));
	TRY(replay_check_filter(replay, filter));
	const struct filter settled = filter_settle(options.request.filter, replay);
	options.request.filter = &settled;
	TRY(print_recording(&options, replay));
	const struct recording_status *recording_status = replay_status(replay);
	if ((!recording_status->ended && !replay_is_live(replay)) ||
	    recording_status->damaged_places)
		*status = STATUS_INCOMPLETE;
	return NULL;
}

const struct command script_command = {
	.name = "script",
	.operands = "[FILE]",
	.summary = "print one row a readout, in time order",
	.details = "A row holds what its task counted since its previous row on that CPU. Counts "
		   "that no function can claim are in [gap] and [tail] rows, so each event's "
		   "column adds up to its total. "
		   "Beside fields, -F takes counts, weight, metrics, stack, chunk, and the name of "
		   "any event "
		   "or metric.",
	.flag_sets =
		(const struct flag_set[]){
			{ script_flags, offsetof(struct script_options, request) },
			{ reader_metric_flags, offsetof(struct script_options, reader) },
			{ reader_flags, offsetof(struct script_options, reader) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp script", "read the rows of leadsamp.data" },
			{ "leadsamp script --format csv -o rows.csv",
			  "save them for a spreadsheet" },
			{ "leadsamp script --every 10ms",
			  "the counts and the hottest function of each 10 ms" },
			{ "leadsamp script --time 1s,2s -F time,page-faults,symbol",
			  "three columns of the second second" },
			{ 0 },
		},
	.run = run_script,
};
