#include "base/spelling.h"
#include "cli/messages.h"
#include "cli/reader.h"
#include "report/tables/instructions.h"

struct annotate_options {
	struct reader_options reader;
	const char *event, *function;
	bool children;
	enum {
		FORMAT_TEXT,
		FORMAT_CSV,
		FORMAT_JSON
	} format;
};

#define FIELD(name) offsetof(struct annotate_options, name)

static const struct flag annotate_flags[] = {
	{ 's', "symbol", FLAG_TEXT, FIELD(function), "FUNCTION",
	  "the function, in place of the operand" },
	{ 0, "children", FLAG_SWITCH, FIELD(children),
	  .help = "give each call what its callee took as well" },
	{ 0, "event", FLAG_TEXT, FIELD(event), "NAME",
	  "the event that a narrow terminal keeps (default: the first)" },
	{ 0, "format", FLAG_CHOICE, FIELD(format), "text|csv|json", "(default: text)" },
	{ 0, "stdio", FLAG_IGNORED, .help = "accepted, being always on" },
	{ 0 },
};

static void annotate_options_deinit(struct annotate_options *options)
{
	reader_options_deinit(&options->reader);
}

static struct error *run_annotate(int argc, char **argv, int *status)
{
	CLEANUP(annotate_options_deinit) struct annotate_options options = { 0 };
	char **operands;
	TRY(parse_flags(&annotate_command, argc, argv, &options, &operands));
	const char *typed = options.function ?: *operands ? *operands++ : "";
	AUTO_FREE char *function = trimmed_copy(typed, strlen(typed));
	if (!*function)
		return error_usage("annotate needs a function, as in 'leadsamp annotate parse'; "
				   "'leadsamp report' lists them");
	TRY(reader_options_finish(&options.reader, operands, SIZE_MAX));
	AUTO_DESTROY(dataset) *dataset = dataset_open_briefly(&options.reader.inputs);
	CLEANUP(code_listing_deinit) struct code_listing listing = { 0 };
	struct query query = { &options.reader.filter, .view.children = options.children,
			       .event = options.event };
	TRY(code_listing_ask(&listing, dataset, &query, function));

	struct destination destination;
	TRY(reader_open_destination(&options.reader, options.format == FORMAT_TEXT, &destination));
	if (options.format == FORMAT_TEXT)
		print_instructions_text(&query, &listing, &destination);
	else
		print_instructions_data(&listing,
					options.format == FORMAT_CSV ? DATA_CSV : DATA_JSON,
					&destination);
	TRY(destination_close(&destination));
	if (options.format == FORMAT_CSV)
		say_findings(&listing.profile.findings);
	*status = listing.profile.complete ? 0 : STATUS_INCOMPLETE;
	return NULL;
}

const struct command annotate_command = {
	.name = "annotate",
	.operands = "FUNCTION [FILE...]",
	.summary = "a function's instructions, between their source lines, with their counts",
	.details =
		"The program must be the same build, and still be where it ran or under --symfs. "
		"It may be stripped, and for x86-64 or arm64. The kernel is read from "
		"/proc/kcore or its vmlinux, and generated code from its jitdump file. "
		"Python, and generated code whose file is gone, show their source lines alone.",
	.flag_sets =
		(const struct flag_set[]){
			{ annotate_flags },
			{ reader_flags, FIELD(reader) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp annotate parse", "which instructions of a function are hot" },
			{ "leadsamp annotate --children main", "which of its calls are" },
			{ 0 },
		},
	.run = run_annotate,
};
