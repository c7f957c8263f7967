#include "cli/help.h"

#include "base/spelling.h"
#include "base/table.h"
#include "cli/messages.h"
#include "query/replay/fields.h"

enum {
	HELP_COLUMNS = 100,
	FLAG_WIDTH = 28,
};

const struct flag help_flag = { 'h', "help", FLAG_IGNORED, .help = "print this help" };

const struct example first_examples[] = {
	{ "leadsamp record -- make -j2", "profile a build" },
	{ "leadsamp report", "see each function's counts" },
	{ 0 },
};

const struct status_meaning status_meanings[] = {
	{ true, "125", "leadsamp failed, or was used wrongly" },
	{ true, "126", "the command cannot be run" },
	{ true, "127", "the command was not found" },
	{ true, "0", "an attached target was measured until a signal or the timeout" },
	{ true, "any", "the command's own status, or 128 plus the signal that ended it" },
	{ false, "2", "bad usage" },
	{ false, "1", "failure" },
	{ false, "4",
	  "compare's --fail-over tripped, or check found over 5% of a leader's count lost, "
	  "throttled or not covered" },
	{ false, "3", "the result was printed, but from an incomplete or damaged recording" },
	{ false, "0", "success" },
	{ 0 },
};

static void describe_fields(struct command_parts *parts)
{
	vector_for_each(flag, &parts->flags)
		if (!strcmp(flag->name, "where"))
			vector_push(
				&parts->paragraphs,
				arena_printf(
					&parts->arena,
					"Fields: %s, and any other that the "
					"recording declares. An unknown one gets a list of them.",
					usual_field_names(&parts->arena, ", ")));
}

struct command_parts command_parts(const struct command *command)
{
	struct command_parts parts = { 0 };
	split_list(&parts.arena, command->details, "\n", &parts.paragraphs);
	for (const struct flag_set *set = command->flag_sets; set->flags; set++)
		for (const struct flag *flag = set->flags; flag->name; flag++)
			vector_push(&parts.flags, *flag);
	vector_push(&parts.flags, help_flag);
	describe_fields(&parts);
	return parts;
}

void command_parts_deinit(struct command_parts *parts)
{
	vector_deinit(&parts->paragraphs);
	vector_deinit(&parts->flags);
	arena_deinit(&parts->arena);
}

static void print_flag(struct output *output, const struct flag *flag, size_t columns)
{
	char letter[] = { '-', flag->letter, ',', '\0' };
	AUTO_FREE char *usage = xasprintf("  %3s --%s %s", flag->letter ? letter : "", flag->name,
					  flag->value ?: "");
	AUTO_FREE char *line = xasprintf("%-*s  %s", FLAG_WIDTH, usage, flag->help);
	output_paragraph(output, line, columns, FLAG_WIDTH + 2);
}

static void print_examples(struct output *output, const struct example *example)
{
	output_string(output, "\nexamples:\n");
	for (; example->line; example++)
		output_printf(output, "  # %s\n  %s\n", example->purpose, example->line);
}

static void print_command(struct output *output, const struct command *command, size_t columns)
{
	CLEANUP(command_parts_deinit) struct command_parts parts = command_parts(command);
	output_printf(output, "usage: leadsamp %s [flags] %s\n", command->name, command->operands);
	vector_for_each(paragraph, &parts.paragraphs) {
		output_char(output, '\n');
		output_paragraph(output, *paragraph, columns, 0);
	}
	output_string(output, "\nflags:\n");
	vector_for_each(flag, &parts.flags)
		print_flag(output, flag, columns);
	print_examples(output, command->examples);
}

static void print_overview(struct output *output)
{
	output_string(output, "leadsamp: " TAGLINE "\n\n"
			      "usage: leadsamp COMMAND [flags]\n\ncommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		output_printf(output, "  %-9s%s\n", (*command)->name, (*command)->summary);
	print_examples(output, first_examples);
	output_string(output,
		      "\n'leadsamp COMMAND --help' gives a command's flags and examples.\n");
}

int print_help(const struct command *command)
{
	CLEANUP(output_deinit) struct output output;
	output_init(&output, STDOUT_FILENO, "standard output");
	if (command)
		print_command(&output, command, terminal_columns(STDOUT_FILENO) ?: HELP_COLUMNS);
	else
		print_overview(&output);
	AUTO_DESTROY(error) *error = output_flush(&output);
	if (error)
		say("%s", error->message);
	return error ? STATUS_FAILURE : 0;
}
