#include <elf.h>

#include "base/files.h"
#include "base/spelling.h"
#include "cli/command.h"
#include "cli/habits.h"
#include "cli/messages.h"
#include "record/list/listing.h"

struct list_options {
	enum {
		LIST_TEXT,
		LIST_JSON
	} format;
	const char *output, *model;
	string_vector files;
};

static void list_options_deinit(struct list_options *options)
{
	vector_deinit(&options->files);
}

static const struct flag list_flags[] = {
	{ 0, "model", FLAG_TEXT, offsetof(struct list_options, model), "ID",
	  "what another CPU would offer, such as GenuineIntel-6-8F or amdzen4" },
	{ 0, "metrics-file", FLAG_TEXTS, offsetof(struct list_options, files), "FILE",
	  "more metric sets" },
	{ 0, "format", FLAG_CHOICE, offsetof(struct list_options, format), "text|json",
	  "how to print (default: text)" },
	{ 'o', "output", FLAG_TEXT, offsetof(struct list_options, output), "FILE",
	  "write here instead of to standard output" },
	{ 0 },
};

/* A path that begins with a dot or a slash need not exist, so that a slip gets an error. */
static bool names_program(const char *operand, const char **path)
{
	bool has_prefix = spelling_starts_with(operand, "usdt:");
	*path = operand + (has_prefix ? strlen("usdt:") : 0);
	AUTO_CLOSE int fd = open_regular(*path, 0);
	char magic[SELFMAG];
	return has_prefix || strspn(operand, "./") ||
	       (fd >= 0 && read_all_at(fd, magic, SELFMAG, 0) && !memcmp(magic, ELFMAG, SELFMAG));
}

static struct error *run_list(int argc, char **argv, int *status)
{
	CLEANUP(list_options_deinit) struct list_options options = { 0 };
	char **operands;
	TRY(parse_flags(&list_command, argc, argv, &options, &operands));
	AUTO_VECTOR string_vector patterns = { 0 };
	AUTO_VECTOR string_vector programs = { 0 };
	for (const char *program; *operands; operands++)
		if (names_program(*operands, &program))
			vector_push(&programs, program);
		else
			vector_push(&patterns, habitual_list_pattern(*operands));
	CLEANUP(listing_deinit) struct listing listing = { 0 };
	TRY(metric_sets_load(&listing.sets, options.model, &options.files));
	vector_for_each(program, &programs)
		TRY(listing_add_probes(&listing, *program, &patterns));
	if (!programs.count)
		TRY((options.model ? listing_fill_model : listing_fill)(&listing, &patterns));

	struct destination destination;
	TRY(destination_open(&destination, options.output,
			     options.format == LIST_TEXT && listing.events.count));
	if (options.format == LIST_JSON)
		listing_print_json(&listing, &destination.output);
	else
		listing_print_text(&listing, &destination);
	TRY(destination_close(&destination));
	if (!listing.events.count && programs.count)
		say("no static probe%s; 'uprobe:FILE:FUNCTION' needs none",
		    patterns.count ? " matches" : "s");
	else if (!listing.events.count)
		say("%s; 'leadsamp list' shows all that can count here",
		    listing.refused ? "the events that match cannot count here"
				    : "no event matches");
	if (options.format == LIST_TEXT && !destination.output.os_error)
		say_findings(&listing.findings);
	*status = 0;
	return NULL;
}

const struct command list_command = {
	.name = "list",
	.operands = "[FILE] [PATTERN...]",
	.summary = "show the events that open on this machine for this user",
	.details = "A pattern is a part of a name, a whole name with wildcards, or a kind: "
		   "hardware (hw), "
		   "software (sw), cache, pmu, native, metric or tracepoint. -e also takes rNNN, "
		   "PMU/TERM=VALUE/, mem:ADDRESS[:rwx] and uprobe:FILE:FUNCTION, which no list "
		   "can hold. For a program or a library, it shows its static probes.",
	.flag_sets = (const struct flag_set[]){ { list_flags, 0 }, { 0 } },
	.examples =
		(const struct example[]){
			{ "leadsamp list fault", "the events with fault in their names" },
			{ "leadsamp list 'sched:*'", "the scheduler's tracepoints" },
			{ "leadsamp list /usr/bin/python3", "a program's static probes" },
			{ "leadsamp list --format json native",
			  "this CPU's own events, for a script" },
			{ 0 },
		},
	.run = run_list,
};
