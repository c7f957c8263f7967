/* docs/commands.md */
#include "packaging/describe.h"

static void output_prose(struct output *output, const char *text)
{
	output_escaped(output, text, "|*<\\", "\\");
}

static void write_command(struct output *output, const struct command *command)
{
	CLEANUP(command_parts_deinit) struct command_parts parts = command_parts(command);
	output_printf(output, "\n## %s\n\n`leadsamp %s [flags] %s`: %s.\n\n", command->name,
		      command->name, command->operands, command->summary);
	vector_for_each(paragraph, &parts.paragraphs) {
		output_prose(output, *paragraph);
		output_string(output, "\n\n");
	}
	output_string(output, "| flag | meaning |\n|---|---|\n");
	vector_for_each(flag, &parts.flags) {
		output_string(output, "| ");
		if (flag->letter)
			output_printf(output, "`-%c`, ", flag->letter);
		output_printf(output, "`--%s%s", flag->name, flag->value ? " " : "");
		output_escaped(output, flag->value ?: "", "|", "\\");
		output_string(output, "` | ");
		output_prose(output, flag->help);
		output_string(output, " |\n");
	}
	output_string(output, "\n```sh\n");
	for (const struct example *example = command->examples; example->line; example++)
		output_printf(output, "# %s\n%s\n", example->purpose, example->line);
	output_string(output, "```\n");
}

static void write_statuses(struct output *output, bool of_recorders)
{
	const char *separator = "\n| status of ";
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->runs_workload == of_recorders) {
			output_printf(output, "%s`%s`", separator, (*command)->name);
			separator = ", ";
		}
	output_string(output, " | meaning |\n|---|---|\n");
	for (const struct status_meaning *row = status_meanings; row->status; row++)
		if (row->of_recorders == of_recorders)
			output_printf(output, "| %s | %s |\n", row->status, row->meaning);
}

void write_markdown(struct output *output)
{
	output_string(output,
		      "<!-- `make docs` writes this page from the tables of flags in cli/. -->\n"
		      "# Commands\n\n"
		      "Durations are written `500us`, `0.5ms` or `2s`, and counts `2000000`, `2M` "
		      "or `2e6`.\n"
		      "A bare number after `-I`, `-D` or `--timeout` is milliseconds.\n");
	for (const struct command *const *command = commands; *command; command++)
		write_command(output, *command);
	output_string(output, "\n## Exit status\n\nThe first that applies.\n");
	write_statuses(output, true);
	write_statuses(output, false);
}
