/* Manual pages, in the man macros of roff. */
#include "packaging/describe.h"

static void output_roff(struct output *output, const char *text)
{
	for (; *text; text++) {
		if (*text == '-')
			output_string(output, "\\-");
		else if (*text == '\'')
			output_string(output, "\\(aq");
		else if (*text == '\\')
			output_string(output, "\\e");
		else
			output_char(output, *text);
	}
}

/* The zero-width \& keeps a leading dot from being a request. */
static void write_line(struct output *output, const char *requests, const char *text)
{
	output_printf(output, "%s\\&", requests);
	output_roff(output, text);
	output_char(output, '\n');
}

static void write_flag(struct output *output, const struct flag *flag)
{
	output_string(output, ".TP\n");
	if (flag->letter)
		output_printf(output, "\\fB\\-%c\\fR, ", flag->letter);
	output_string(output, "\\fB\\-\\-");
	output_roff(output, flag->name);
	output_string(output, "\\fR \\fI");
	output_roff(output, flag->value ?: "");
	write_line(output, "\\fR\n", flag->help);
}

static void write_examples(struct output *output, const struct example *example)
{
	output_string(output, ".SH EXAMPLES\n");
	for (; example->line; example++) {
		write_line(output, ".PP\n", example->purpose);
		write_line(output, ".RS\n.EX\n", example->line);
		output_string(output, ".EE\n.RE\n");
	}
}

static void write_statuses(struct output *output, bool of_recorders)
{
	for (const struct status_meaning *row = status_meanings; row->status; row++)
		if (row->of_recorders == of_recorders) {
			write_line(output, ".TP\n.B ", row->status);
			write_line(output, "", row->meaning);
		}
}

static void write_command(struct output *output, const struct command *command)
{
	output_printf(output,
		      ".TH LEADSAMP-%s 1 \"\" \"leadsamp " LEADSAMP_VERSION "\"\n.nh\n.ad l\n",
		      command->name);
	output_printf(output, ".SH NAME\nleadsamp\\-%s \\- ", command->name);
	write_line(output, "", command->summary);
	output_printf(output, ".SH SYNOPSIS\n.B leadsamp %s\n[flags] ", command->name);
	write_line(output, "", command->operands);
	output_string(output, ".SH DESCRIPTION\n");
	CLEANUP(command_parts_deinit) struct command_parts parts = command_parts(command);
	vector_for_each(paragraph, &parts.paragraphs)
		write_line(output, paragraph == parts.paragraphs.items ? "" : ".PP\n", *paragraph);
	output_string(output, ".SH OPTIONS\n");
	vector_for_each(flag, &parts.flags)
		write_flag(output, flag);
	output_string(output, ".SH EXIT STATUS\n");
	write_statuses(output, command->runs_workload);
	write_examples(output, command->examples);
	output_string(output, ".SH SEE ALSO\n.BR leadsamp (1)\n");
}

static void write_overview(struct output *output)
{
	output_string(output, ".TH LEADSAMP 1 \"\" \"leadsamp " LEADSAMP_VERSION "\"\n.nh\n.ad l\n"
			      ".SH NAME\nleadsamp \\- " TAGLINE "\n"
			      ".SH SYNOPSIS\n.B leadsamp\n.I COMMAND\n[flags]\n.br\n"
			      ".B leadsamp \\-\\-help\n|\n.B \\-\\-version\n.SH COMMANDS\n");
	for (const struct command *const *command = commands; *command; command++) {
		output_printf(output, ".TP\n.BR leadsamp\\-%s (1)\n", (*command)->name);
		write_line(output, "", (*command)->summary);
	}
	write_examples(output, first_examples);
	output_string(output, ".SH SEE ALSO\nThe manual, in\n.I share/doc/leadsamp\n"
			      "under the prefix that leadsamp was installed in.\n");
}

void write_manual_page(struct output *output, const struct command *command)
{
	if (command)
		write_command(output, command);
	else
		write_overview(output);
}
