#include "cli/help.h"

#include "base/table.h"
#include "cli/messages.h"

enum {
	HELP_COLUMNS = 100,
	FLAG_WIDTH = 28,
};

const struct flag help_flag = { 'h', "help", FLAG_IGNORED, .help = "print this help" };

static void print_flag(struct output *output, const struct flag *flag, size_t columns)
{
	char letter[] = { '-', flag->letter, ',', '\0' };
	AUTO_FREE char *usage = xasprintf("  %3s --%s %s", flag->letter ? letter : "", flag->name,
					  flag->value ?: "");
	AUTO_FREE char *line = xasprintf("%-*s  %s", FLAG_WIDTH, usage, flag->help);
	output_paragraph(output, line, columns, FLAG_WIDTH + 2);
}

static void print_command(struct output *output, const struct command *command, size_t columns)
{
	output_printf(output, "usage: leadsamp %s [flags] %s\n\n", command->name,
		      command->operands);
	output_paragraph(output, command->details, columns, 0);
	output_string(output, "\nflags:\n");
	for (const struct flag_set *set = command->flag_sets; set->flags; set++)
		for (const struct flag *flag = set->flags; flag->name; flag++)
			print_flag(output, flag, columns);
	print_flag(output, &help_flag, columns);
	output_string(output, "\nexamples:\n");
	for (const struct example *example = command->examples; example->line; example++)
		output_printf(output, "  # %s\n  %s\n", example->purpose, example->line);
}

static void print_overview(struct output *output)
{
	output_string(output, "usage: leadsamp COMMAND [flags]\n\n"
			      "A profiler whose counts add up.\n\ncommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		output_printf(output, "  %-9s%s\n", (*command)->name, (*command)->summary);
	output_string(output, "\nexample:\n  leadsamp record -- make -j2\n  leadsamp report\n\n"
			      "'leadsamp COMMAND --help' gives a command's flags and examples.\n");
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
