#include "cli/reader.h"
#include "report/browse/browser.h"

struct browse_options {
	struct reader_options reader;
	struct question question;
	bool tree;
};

#define FIELD(name) offsetof(struct browse_options, name)

static const struct flag browse_flags[] = {
	{ 0, "event", FLAG_TEXT, FIELD(question.event), "NAME",
	  "order the rows by this event (default: the first)" },
	{ 0, "children", FLAG_SWITCH, FIELD(question.children),
	  .help = "count what a function called as well as the function itself" },
	{ 0, "tree", FLAG_SWITCH, FIELD(tree), .help = "begin with the whole call tree" },
	{ 0, "inline", FLAG_SWITCH, FIELD(question.inlined),
	  .help = "treat inlined calls as calls; needs debug information" },
	{ 0 },
};

static void browse_options_deinit(struct browse_options *options)
{
	reader_options_deinit(&options->reader);
}

static struct error *run_browse(int argc, char **argv, int *status)
{
	CLEANUP(browse_options_deinit) struct browse_options options = { 0 };
	char **operands;
	TRY(parse_flags(&browse_command, argc, argv, &options, &operands));
	TRY(reader_options_finish(&options.reader, operands, SIZE_MAX));
	if (options.reader.output)
		return error_usage(
			"browse draws on the terminal; 'leadsamp report -o FILE' writes a file");
	struct question *question = &options.question;
	question->kind = options.tree ? PAGE_TREE : PAGE_FUNCTIONS;
	question->filter = options.reader.filter;
	question->metrics = &options.reader.metrics;
	AUTO_DESTROY(dataset) *dataset = dataset_open(&options.reader.inputs);
	/* What is wrong with a file or a flag is said before the screen is taken. */
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	TRY(dataset_ask(dataset,
			&(struct query){ &question->filter, .event = question->event,
					 .metrics = question->metrics },
			&profile));
	*status = profile.complete ? 0 : STATUS_INCOMPLETE;
	return browse(dataset, question, NULL);
}

const struct command browse_command = {
	.name = "browse",
	.operands = "[FILE...]",
	.summary = "explore a recording in the terminal, from functions down to instructions",
	.details =
		"The key + opens a function's callers in place, and E shows the whole call tree. "
		"Enter shows its callers and callees, and then its instructions. The key ? lists "
		"the others, and c gives the command that prints the same figures.",
	.flag_sets =
		(const struct flag_set[]){
			{ browse_flags },
			{ reader_metric_flags, FIELD(reader) },
			{ reader_flags, FIELD(reader) },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "leadsamp browse", "explore leadsamp.data" },
			{ 0 },
		},
	.run = run_browse,
};
