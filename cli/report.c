#include "base/spelling.h"
#include "cli/messages.h"
#include "cli/reader.h"
#include "query/dataset.h"
#include "report/export/timelines.h"
#include "report/html/report_page.h"
#include "report/html/slicer.h"
#include "report/tables/instructions.h"
#include "report/tables/locks.h"
#include "report/tables/outliers.h"
#include "report/tables/processes.h"
#include "report/tables/regions.h"
#include "report/tables/report_text.h"
#include "report/tables/waits.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	WAITS_LISTED = 20,
	WAITS_LISTED_MAX = 1000,
};

/* In the order of --format's choices. */
enum report_format {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_HTML,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_FIREFOX,
	FORMAT_TRACE,
};

static const struct {
	void (*print)(const struct profile *profile, struct destination *destination);
	bool holds_findings;
	const char *stack_sort; /* the default, for a format that is a list of stacks */
} formats[] = {
	[FORMAT_TEXT] = { NULL, true }, /* its printer needs the query too */
	[FORMAT_CSV] = { print_profile_csv, false },
	[FORMAT_JSON] = { print_profile_json, true },
	[FORMAT_HTML] = { NULL, true }, /* its printer needs the cube too */
	[FORMAT_FOLDED] = { print_profile_folded, false, "comm,symbol" },
	[FORMAT_PPROF] = { print_profile_pprof, false, "comm,symbol,object" },
};

struct report_options {
	struct reader_options reader;
	struct row_options rows;
	const char *event, *outliers;
	enum report_format format;
	bool processes, waits, locks;
};

#define FIELD(name) offsetof(struct report_options, name)

static const struct flag report_flags[] = {
	{ 0, "annotate", FLAG_TEXT, FIELD(rows.view.annotated), "FUNCTION",
	  "as 'leadsamp annotate'; with --inline, csv or json, a row for each source line" },
	{ 0, "processes", FLAG_SWITCH, FIELD(processes),
	  .help = "the tree of processes, with their command lines, durations and counts" },
	{ 0, "waits", FLAG_SWITCH, FIELD(waits),
	  .help = "the 20 longest waits, or --limit of them, with their stacks; those on the "
		  "critical path come first" },
	{ 0, "locks", FLAG_SWITCH, FIELD(locks),
	  .help = "a row for each lock: where it was waited for, who held it, and what they did" },
	{ 0, "outliers", FLAG_TEXT_ONCE, FIELD(outliers), "NAME",
	  "what the slowest 1% of this region's calls, or those of --slower-than, have more of "
	  "than the rest" },
	{ 0, "event", FLAG_TEXT, FIELD(event), "NAME",
	  "order the rows by this event (default: the first)" },
	{ 0, "format", FLAG_CHOICE, FIELD(format), "text|csv|json|html|folded|pprof|firefox|trace",
	  "(default: text)" },
	{ 0, "stdio", FLAG_IGNORED, .help = "accepted, being always on" },
	{ 0, "group", FLAG_IGNORED, .help = "accepted, being always on" },
	{ 0 },
};

static void report_options_deinit(struct report_options *options)
{
	reader_options_deinit(&options->reader);
	vector_deinit(&options->rows.sort);
}

static struct error *choose_annotated(struct report_options *options)
{
	struct row_options *rows = &options->rows;
	AUTO_FREE char *name = trimmed_copy(rows->view.annotated, strlen(rows->view.annotated));
	if (!*name)
		return error_usage("--annotate needs the name of a function");
	bool is_tree = rows->view.tree || rows->callers || rows->callees;
	if (rows->sort.count || is_tree)
		return error_usage("--annotate has a row for each line, so it cannot go with %s",
				   is_tree ? "--tree; try --children" : "--sort");
	if (options->format >= FORMAT_HTML)
		return error_usage("--annotate works with --format text, csv and json");
	rows->view.annotated = arena_strdup(&options->reader.arena, name);
	vector_push(&rows->sort, "symbol,object,srcline");
	return NULL;
}

/* What a report is printed from. All zeros is an empty one. */
struct result {
	struct query query;
	struct profile profile;
	struct cube cube;
	struct calls calls;
	struct hot_code hot_code;
	struct process_tree processes;
	struct outliers outliers;
	struct code_listing listing;
	bool has_listing;
	struct lock_table locks;
};

static void result_deinit(struct result *result)
{
	profile_deinit(&result->profile);
	cube_deinit(&result->cube);
	calls_deinit(&result->calls);
	hot_code_deinit(&result->hot_code);
	process_tree_deinit(&result->processes);
	outliers_deinit(&result->outliers);
	code_listing_deinit(&result->listing);
	lock_table_deinit(&result->locks);
}

static struct error *choose_processes(const struct report_options *options, struct query *query,
				      struct result *result)
{
	const struct view *view = &query->view;
	if (options->format >= FORMAT_HTML)
		return error_usage("--processes works with --format text, csv and json; for the "
				   "others, use --sort cmdline");
	if (options->rows.sort.count || view_has_stacks(view) || view->inlined ||
	    view->least_share > 0)
		return error_usage(
			"--processes has a row for each process; for other rows, use --sort "
			"cmdline,symbol or --where 'cmdline ~ PATTERN'");
	query->lists_waits = false;
	return process_tree_prepare(&result->processes, query, &result->profile);
}

/*
 * Code that is inlined, generated or no longer on disk has no instructions to list, and a listing
 * has no metrics or limits. Those get the table by source line, which has its own errors.
 */
static bool list_instructions(struct dataset *dataset, const struct query *query,
			      struct code_listing *listing)
{
	const struct view *view = &query->view;
	if (!view->annotated || view->inlined || view->limit || view->least_share > 0 ||
	    (query->metrics && query->metrics->count))
		return false;
	AUTO_DESTROY(error) *error = code_listing_ask(listing, dataset, query, view->annotated);
	return !error;
}

/* A pipe cannot be opened again for the second question. */
static bool has_stream(const string_vector *paths)
{
	struct stat status;
	vector_for_each(path, paths)
		if (stat(*path, &status) || !S_ISREG(status.st_mode))
			return true;
	return false;
}

static struct error *choose_waits(const struct report_options *options, struct query *query,
				  struct result *result)
{
	const char *flag = options->waits ? "--waits" : "--locks";
	const struct view *view = &query->view;
	if (options->format >= FORMAT_HTML)
		return error_usage("%s works with --format text, csv and json", flag);
	if (options->rows.sort.count || view_has_stacks(view) || view->inlined ||
	    view->least_share > 0 || query->calls || options->processes ||
	    (options->waits && options->locks))
		return error_usage("%s has rows of its own; it goes with filters and --limit",
				   flag);
	if (options->waits && view->limit > WAITS_LISTED_MAX)
		return error_usage(
			"--waits lists at most %d; script --where 'duration > 1ms' has all "
			"that are so long",
			WAITS_LISTED_MAX);
	query->lists_waits = options->waits;
	if (options->waits)
		query->waits_wanted = (uint32_t)view->limit ?: WAITS_LISTED;
	else
		lock_table_prepare(&result->locks, query, &result->profile);
	return NULL;
}

static struct error *build(struct report_options *options, struct result *result)
{
	CLEANUP(progress_deinit) struct progress progress;
	progress_init(&progress, "reading");
	const char *stack_sort = formats[options->format].stack_sort;
	struct query query = { .event = options->event,
			       .lists_waits = options->format == FORMAT_TEXT ||
					      options->format == FORMAT_JSON };
	if (rows_are_calls(&options->rows) && options->format >= FORMAT_HTML)
		return error_usage(
			"--regions and --syscalls work with --format text, csv and json");
	query.is_for_sharing = options->format >= FORMAT_HTML;
	query.calls = rows_are_calls(&options->rows) ? &result->calls : NULL;
	query.lists_waits &= !query.calls;
	if (options->rows.view.annotated)
		TRY(choose_annotated(options));
	options->rows.view.lists_stacks = stack_sort;
	options->rows.view.tree |= stack_sort != NULL;
	TRY(row_options_finish(&options->rows, &options->reader, stack_sort, &query));
	if (options->processes)
		TRY(choose_processes(options, &query, result));
	if (options->waits || options->locks)
		TRY(choose_waits(options, &query, result));
	else if (options->format == FORMAT_TEXT && !query.view.root && hot_code_suits(&query.sort))
		query.hot_code = &result->hot_code;
	query.ranks_waits = query.lists_waits && (options->waits || options->format == FORMAT_TEXT);
	result->query = query;
	query.advance = progress_update;
	query.progress = &progress;
	AUTO_DESTROY(dataset) *dataset = query.view.annotated && has_stream(&options->reader.inputs)
						 ? dataset_open(&options->reader.inputs)
						 : dataset_open_briefly(&options->reader.inputs);
	result->has_listing = options->format == FORMAT_TEXT && !query.calls &&
			      list_instructions(dataset, &query, &result->listing);
	if (result->has_listing)
		return NULL;
	return options->format == FORMAT_HTML
		       ? slice_dataset(dataset, &options->reader.inputs, &query, &result->profile,
				       &result->cube)
		       : dataset_ask(dataset, &query, &result->profile);
}

static struct error *report_outliers(struct report_options *options, struct outliers *outliers,
				     int *status)
{
	struct query query = { .event = options->event };
	TRY(row_options_finish(&options->rows, &options->reader, NULL, &query));
	if (options->format >= FORMAT_HTML)
		return error_usage("--outliers works with --format text, csv and json; for the "
				   "others, use --region NAME --slower-than p99");
	if (rows_are_calls(&options->rows) || options->processes || options->waits ||
	    options->locks || query.filter->critical_path || query.view.tree ||
	    query.view.annotated || query.view.least_share > 0 || query.metrics->count)
		return error_usage("--outliers makes a flat table of its own; for other views of "
				   "the slow calls, use --region NAME --slower-than p99");
	AUTO_DESTROY(dataset) *dataset = dataset_open(&options->reader.inputs);
	TRY(outliers_find(outliers, dataset, &query));
	struct destination destination;
	TRY(reader_open_destination(&options->reader, options->format == FORMAT_TEXT,
				    &destination));
	if (options->format == FORMAT_TEXT)
		print_outliers_text(outliers, &destination);
	else
		print_outliers_data(outliers, options->format == FORMAT_CSV ? DATA_CSV : DATA_JSON,
				    &destination);
	TRY(destination_close(&destination));
	if (!formats[options->format].holds_findings)
		say_findings(&outliers_profile(outliers)->findings);
	*status = outliers_profile(outliers)->complete ? 0 : STATUS_INCOMPLETE;
	return NULL;
}

static struct error *export_timeline(struct report_options *options, int *status)
{
	struct query query = { .event = options->event };
	bool has_sort = options->rows.sort.count;
	TRY(row_options_finish(&options->rows, &options->reader, NULL, &query));
	const struct view *view = &query.view;
	if (has_sort || rows_are_calls(&options->rows) || options->processes || options->waits ||
	    options->locks || options->outliers || view_has_stacks(view) || view->inlined ||
	    view->annotated || view->limit || view->least_share > 0 || query.metrics->count)
		return error_usage("a timeline has every sample, wait and call, and no rows to "
				   "choose; it goes with filters and --event");
	bool is_trace = options->format == FORMAT_TRACE;
	CLEANUP(timeline_deinit) struct timeline timeline = { 0 };
	TRY(timeline_open(&timeline, options->reader.inputs.items[0], &query, is_trace));
	struct destination destination;
	TRY(reader_open_destination(&options->reader, false, &destination));
	struct error *error = (is_trace ? print_timeline_trace
					: print_timeline_firefox)(&timeline, &destination.output);
	TRY(error_first(error, destination_close(&destination)));
	say_findings(&timeline.profile.findings);
	*status = timeline.profile.complete ? 0 : STATUS_INCOMPLETE;
	return NULL;
}

static struct error *run_report(int argc, char **argv, int *status)
{
	CLEANUP(report_options_deinit) struct report_options options = { 0 };
	char **operands;
	TRY(parse_flags(&report_command, argc, argv, &options, &operands));
	if (options.outliers && options.reader.typed.regions.count)
		return error_usage("--outliers names the region; leave out --region");
	if (options.outliers)
		vector_push(&options.reader.typed.regions, options.outliers);
	bool is_timeline = options.format >= FORMAT_FIREFOX;
	TRY(reader_options_finish(&options.reader, operands, is_timeline ? 1 : SIZE_MAX));
	if (is_timeline)
		return export_timeline(&options, status);
	const char *output = options.reader.output;
	if (options.format == FORMAT_PPROF && (!output || !strcmp(output, "-")) &&
	    isatty(STDOUT_FILENO))
		return error_usage("--format pprof is binary; name a file, as in -o profile.pb.gz");
	CLEANUP(result_deinit) struct result result = { 0 };
	if (options.outliers)
		return report_outliers(&options, &result.outliers, status);
	TRY(build(&options, &result));
	const struct profile *profile =
		result.has_listing ? &result.listing.profile : &result.profile;
	if (options.processes)
		process_tree_finish(&result.processes);
	lock_table_finish(&result.locks);
	enum data_format data_format = options.format == FORMAT_CSV ? DATA_CSV : DATA_JSON;

	struct destination destination;
	TRY(reader_open_destination(&options.reader, options.format == FORMAT_TEXT, &destination));
	if (result.has_listing)
		print_instructions_text(&result.query, &result.listing, &destination);
	else if (options.processes && options.format == FORMAT_TEXT)
		print_processes_text(&result.processes, &destination);
	else if (options.processes)
		print_processes_data(&result.processes, data_format, &destination);
	else if (options.waits && options.format == FORMAT_TEXT)
		print_waits_text(profile, &destination);
	else if (options.waits)
		print_waits_data(profile, data_format, &destination);
	else if (options.locks && options.format == FORMAT_TEXT)
		print_locks_text(&result.locks, profile->view.limit, &destination);
	else if (options.locks)
		print_locks_data(&result.locks, profile->view.limit, data_format, &destination);
	else if (rows_are_calls(&options.rows) && options.format == FORMAT_TEXT)
		print_regions_text(&result.query, profile, &destination);
	else if (rows_are_calls(&options.rows))
		print_regions_data(profile, &result.calls, data_format, &destination);
	else if (options.format == FORMAT_HTML)
		print_profile_html(profile, &result.cube, &destination);
	else if (options.format == FORMAT_TEXT)
		print_report_text(&result.query, profile, &destination);
	else
		formats[options.format].print(profile, &destination);
	TRY(destination_close(&destination));
	if (!formats[options.format].holds_findings)
		say_findings(&profile->findings);
	*status = profile->complete ? 0 : STATUS_INCOMPLETE;
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.operands = "[FILE...]",
	.summary = "counts by function; several files, or a folder of them, are summed",
	.details =
		"Says which of the program's own functions took the time, and then prints a table "
		"with a column for each event, of which a terminal gets one screen. Each column "
		"adds up to its total: "
		"what no function can claim is in the rows [gap] and [tail]. The exit status is 3 "
		"if a recording is incomplete or damaged.",
	.flag_sets =
		(const struct flag_set[]){
			{ row_flags, FIELD(rows) },
			{ report_flags },
			{ reader_metric_flags, FIELD(reader) },
			{ reader_flags, FIELD(reader) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp report", "the functions of leadsamp.data, the hottest first" },
			{ "leadsamp report --sort comm --event page-faults",
			  "which commands fault most" },
			{ "leadsamp report --own-code",
			  "the program's functions, with their library calls" },
			{ "leadsamp report --critical-path --own-code",
			  "what bounds the elapsed time, after record --off-cpu" },
			{ "leadsamp report --processes", "which command of a build took longest" },
			{ "leadsamp report --where 'cmdline ~ *parse.c*' --limit 10",
			  "the ten hottest functions of that command" },
			{ "leadsamp report --children", "each function with all that it called" },
			{ "leadsamp report --callers parse",
			  "who calls a function, over all paths" },
			{ "leadsamp report --annotate parse", "the lines of one function" },
			{ "leadsamp report --time 1s,2s --metric cpi=cycles/instructions",
			  "one second of the run, with a ratio of your own" },
			{ "leadsamp report --format html -o profile.html",
			  "a timeline and a flame graph, for a browser" },
			{ "leadsamp report --format firefox -o profile.json",
			  "the threads over time, for the Firefox Profiler" },
			{ "leadsamp report --sort file --format csv run.*.data",
			  "a row for each recording" },
			{ 0 },
		},
	.run = run_report,
};
