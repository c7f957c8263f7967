#include "base/spelling.h"
#include "base/units.h"
#include "cli/messages.h"
#include "cli/reader.h"
#include "report/compare/print.h"
#include "report/compare/print_html.h"

#include <fnmatch.h>
#include <math.h>

/* In the order of --format's choices. */
enum compare_format {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
	FORMAT_HTML,
};

static const struct {
	void (*print)(const struct comparison *comparison, struct destination *destination);
	bool holds_findings;
} formats[] = {
	[FORMAT_TEXT] = { NULL, true }, /* its printer needs the query too */
	[FORMAT_CSV] = { print_comparison_csv, false },
	[FORMAT_JSON] = { print_comparison_json, true },
	[FORMAT_MARKDOWN] = { print_comparison_markdown, true },
	[FORMAT_HTML] = { NULL, true }, /* its printer needs a tree too */
};

struct compare_options {
	struct reader_options reader;
	struct row_options rows;
	string_vector events;
	const char *every, *fail_over;
	enum compare_format format;
	struct query query; /* of each run, as the flags make it */
};

#define FIELD(name) offsetof(struct compare_options, name)

static const struct flag compare_flags[] = {
	{ 0, "every", FLAG_TEXT, FIELD(every), "EVENT=COUNT",
	  "also compare each stretch of this much work, such as instructions=100M" },
	{ 0, "event", FLAG_TEXTS, FIELD(events), "NAME",
	  "only this event, metric or wall-time; it may repeat" },
	{ 0, "fail-over", FLAG_TEXT, FIELD(fail_over), "PERCENT",
	  "exit with 4 if the total of such an event, or else of the first, surely grew by more" },
	{ 0, "format", FLAG_CHOICE, FIELD(format), "text|csv|json|markdown|html",
	  "(default: text)" },
	{ 0 },
};

static void compare_options_deinit(struct compare_options *options)
{
	reader_options_deinit(&options->reader);
	vector_deinit(&options->rows.sort);
	vector_deinit(&options->events);
}

static struct error *parse_every(const char *text, struct arena *arena,
				 struct comparison_request *request)
{
	const char *equals = strrchr(text, '=');
	if (!equals || equals == text)
		return error_usage("write EVENT=COUNT, such as instructions=100M; not '%s'", text);
	request->work_event = arena_copy(arena, text, (size_t)(equals - text));
	AUTO_DESTROY(error) *not_a_count = parse_count(equals + 1, &request->work_step);
	if (not_a_count) {
		AUTO_DESTROY(error) *nor_a_duration =
			parse_duration(equals + 1, 0, &request->work_step);
		if (nor_a_duration)
			return TAKE(not_a_count);
		request->work_step_is_duration = true;
	}
	return request->work_step ? NULL : error_usage("the count must be above 0");
}

static struct error *build(struct compare_options *options, struct comparison *comparison,
			   struct comparison_page *page)
{
	CLEANUP(progress_deinit) struct progress progress;
	progress_init(&progress, "reading");
	struct comparison_request request = {
		.paths = &options->reader.inputs,
		.events = &options->events,
		.limit = NAN,
		.by_call = rows_are_calls(&options->rows),
		.advance = progress_update,
		.context = &progress,
	};
	TRY(row_options_finish(&options->rows, &options->reader, NULL, &request.query));
	request.query.is_for_sharing = options->format == FORMAT_HTML;
	options->query = request.query;
	if (options->every && rows_are_calls(&options->rows))
		return error_usage("--every and --%s each cut the work up; give one of them",
				   options->rows.regions ? "regions" : "syscalls");
	if (options->every)
		TRY(error_prefix(parse_every(options->every, &options->reader.arena, &request),
				 "--every: "));
	if (options->fail_over)
		TRY(error_prefix(parse_percent(options->fail_over, &request.limit),
				 "--fail-over: "));
	const char *output = options->reader.output;
	if (output && !fnmatch("*.data", output, 0))
		return error_usage("-o %s would overwrite a recording, or pass for one; choose a "
				   "name that does not end in .data",
				   output);
	if (request.paths->count < 2)
		return error_usage(
			"compare needs two variants, each a recording or a folder of them, "
			"as in 'leadsamp compare runs/1 runs/2'");
	TRY(comparison_build(&request, comparison));
	return options->format == FORMAT_HTML ? comparison_page_build(request, comparison, page)
					      : NULL;
}

/* For a job's log, when the result goes elsewhere. Only a true pass is silent. */
static void say_gate(const struct pairing *pairing, double limit)
{
	for (size_t i = 0; i < pairing->judged_count; i++) {
		enum judgement judgement = judge_total(&pairing->rows.items[i].contrast, limit);
		if (judgement != GATE_PASSED)
			say("%s: %s%s grew by over the limit of %g%%", pairing->new->path,
			    judgement == GATE_FAILED
				    ? ""
				    : "not failed, but these runs cannot rule out that ",
			    pairing->rows.items[i].event->name, 100 * limit);
	}
	vector_for_each(row, &pairing->unjudged)
		say("%s: %s clearly grew, but was not judged; to judge it, name it with --event",
		    pairing->new->path, row->event->name);
}

static struct error *run_compare(int argc, char **argv, int *status)
{
	CLEANUP(compare_options_deinit) struct compare_options options = { 0 };
	char **operands;
	TRY(parse_flags(&compare_command, argc, argv, &options, &operands));
	TRY(reader_options_finish(&options.reader, operands, INPUTS_AS_TYPED));
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	CLEANUP(comparison_page_deinit) struct comparison_page page = { 0 };
	TRY(build(&options, &comparison, &page));

	struct destination destination;
	TRY(reader_open_destination(&options.reader, options.format == FORMAT_TEXT, &destination));
	if (options.format == FORMAT_HTML)
		print_comparison_html(&comparison, &page, &destination);
	else if (options.format == FORMAT_TEXT)
		print_comparison_text(&options.query, &comparison, &destination);
	else
		formats[options.format].print(&comparison, &destination);
	TRY(destination_close(&destination));
	if (!formats[options.format].holds_findings)
		say_findings(&comparison.findings);
	*status = comparison.complete ? 0 : STATUS_INCOMPLETE;
	vector_for_each(pairing, &comparison.pairings) {
		if (pairing->tripped)
			*status = STATUS_TRIPPED;
		if (options.fail_over && (options.format != FORMAT_TEXT || options.reader.output))
			say_gate(pairing, comparison.limit);
	}
	return NULL;
}

const struct command compare_command = {
	.name = "compare",
	.operands = "BASE NEW...",
	.summary = "what changed between sets of runs, how surely, and where",
	.details = "Each variant is a recording, or a folder of *.data recordings such as "
		   "'leadsamp batch' makes. A verdict needs at least two runs a side. A recording "
		   "that is damaged or incomplete is left out, and the exit status is then 3.",
	.flag_sets =
		(const struct flag_set[]){
			{ compare_flags },
			{ row_flags, FIELD(rows) },
			{ reader_metric_flags, FIELD(reader) },
			{ reader_flags, FIELD(reader) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp compare runs/1 runs/2",
			  "did it get slower, and in which function" },
			{ "leadsamp compare --tree runs/1 runs/2", "on which path of calls" },
			{ "leadsamp compare --every instructions=100M runs/1 runs/2",
			  "where in the work the two part" },
			{ "leadsamp compare --fail-over 5 --format markdown runs/1 runs/2",
			  "gate a merge, with a comment for it" },
			{ 0 },
		},
	.run = run_compare,
};
