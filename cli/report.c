#include "cli/messages.h"
#include "cli/reader.h"
#include "report/html/report_page.h"
#include "report/html/slicer.h"
#include "report/print.h"

/* In the order of --format's choices. */
enum report_format {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_HTML,
};

static const struct {
	void (*print)(const struct profile *profile, struct destination *destination);
	bool holds_findings;
} formats[] = {
	[FORMAT_TEXT] = { print_profile_text, true },
	[FORMAT_CSV] = { print_profile_csv, false },
	[FORMAT_JSON] = { print_profile_json, true },
	[FORMAT_HTML] = { NULL, true }, /* its printer needs the cube too */
};

struct report_options {
	struct reader_options reader;
	string_vector sort;
	const char *event;
	enum report_format format;
};

#define FIELD(name) offsetof(struct report_options, name)

static const struct flag report_flags[] = {
	{ 's', "sort", FLAG_TEXTS, FIELD(sort), "FIELD,...",
	  "a row for each symbol, object, comm, pid, tid, cpu or file (default: symbol,object)" },
	{ 0, "event", FLAG_TEXT, FIELD(event), "NAME",
	  "order the rows by this event (default: the first)" },
	{ 0, "format", FLAG_CHOICE, FIELD(format), "text|csv|json|html", "(default: text)" },
	{ 0, "stdio", FLAG_IGNORED, .help = "accepted, being always on" },
	{ 0, "group", FLAG_IGNORED, .help = "accepted, being always on" },
	{ 0 },
};

static void report_options_deinit(struct report_options *options)
{
	reader_options_deinit(&options->reader);
	vector_deinit(&options->sort);
}

static void show_progress(void *progress, uint64_t done, uint64_t total)
{
	progress_update(progress, done, total);
}

static struct error *build(const struct report_options *options, struct profile *profile,
			   struct cube *cube)
{
	CLEANUP(progress_deinit) struct progress progress;
	progress_init(&progress, "reading");
	struct profile_request request = {
		.paths = &options->reader.inputs,
		.filter = &options->reader.filter,
		.event = options->event,
		.metrics = &options->reader.metrics,
		.advance = show_progress,
		.context = &progress,
		.observe = options->format == FORMAT_HTML ? slice_recording : NULL,
		.observer = cube,
	};
	TRY(sort_parse(&options->sort, &request.sort));
	return profile_build(&request, profile);
}

static struct error *run_report(int argc, char **argv, int *status)
{
	CLEANUP(report_options_deinit) struct report_options options = { 0 };
	char **operands;
	TRY(parse_flags(&report_command, argc, argv, &options, &operands));
	TRY(reader_options_finish(&options.reader, operands, SIZE_MAX));
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(cube_deinit) struct cube cube = { &options.reader.filter };
	TRY(build(&options, &profile, &cube));

	struct destination destination;
	TRY(destination_open(&destination, options.reader.output, options.format == FORMAT_TEXT));
	if (options.format == FORMAT_HTML)
		print_profile_html(&profile, &cube, &destination);
	else
		formats[options.format].print(&profile, &destination);
	TRY(destination_close(&destination));
	if (!formats[options.format].holds_findings)
		say_findings(&profile.findings);
	*status = profile.complete ? 0 : STATUS_INCOMPLETE;
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.operands = "[FILE...]",
	.summary = "counts by function; several files are summed",
	.details =
		"Prints one table with a column for each event. Each column adds up to its total: "
		"what no function can claim is in the rows [gap] and [tail]. The exit status is 3 "
		"if a recording is incomplete or damaged.",
	.flag_sets =
		(const struct flag_set[]){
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
			{ "leadsamp report --time 1s,2s --metric cpi=cycles/instructions",
			  "one second of the run, with a ratio of your own" },
			{ "leadsamp report --format html -o profile.html",
			  "a timeline and a flame graph, for a browser" },
			{ "leadsamp report --sort file --format csv run.*.data",
			  "a row for each recording" },
			{ 0 },
		},
	.run = run_report,
};
