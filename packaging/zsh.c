/* Completion for zsh, as specifications for its _arguments. */
#include "packaging/describe.h"

/* For use between single quotes. */
static void output_quoted(struct output *output, const char *text)
{
	CLEANUP(output_deinit) struct output escaped;
	output_init(&escaped, OUTPUT_TO_MEMORY, NULL);
	output_escaped(&escaped, text, "[]:\\", "\\");
	output_escaped(output, output_text(&escaped), "'", "'\\'");
}

static void write_action(struct output *output, const struct flag *flag)
{
	static const char *const actions[] = {
		[OFFER_NOTHING] = " ",	       [OFFER_FILES] = "_files",
		[OFFER_FOLDERS] = "_files -/", [OFFER_EVENTS] = "_leadsamp_events",
		[OFFER_PIDS] = "_pids",	       [OFFER_FIELDS] = "_leadsamp_fields",
	};
	if (offer_for(flag) != OFFER_CHOICES) {
		output_string(output, actions[offer_for(flag)]);
		return;
	}
	output_char(output, '(');
	for (const char *at = flag->value; *at; at++)
		output_bytes(output, *at == '|' ? " " : at, 1);
	output_char(output, ')');
}

static void write_flag(struct output *output, const struct flag *flag, bool by_letter)
{
	output_string(output, flag->kind >= FLAG_TEXTS && flag->kind <= FLAG_QUALIFIER ? "\t\t'*"
										       : "\t\t'");
	if (by_letter)
		output_printf(output, "-%c%s[", flag->letter, flag->value ? "+" : "");
	else
		output_printf(output, "--%s%s[", flag->name, flag->value ? "=" : "");
	output_quoted(output, flag->help);
	output_char(output, ']');
	if (flag->value) {
		output_char(output, ':');
		output_quoted(output, flag->value);
		output_char(output, ':');
		write_action(output, flag);
	}
	output_string(output, "' \\\n");
}

static void write_command(struct output *output, const struct command *command)
{
	CLEANUP(command_parts_deinit) struct command_parts parts = command_parts(command);
	output_printf(output, "%s)\n\t_arguments -s -S%s \\\n", command->name,
		      command->runs_workload ? " -A '-*'" : "");
	vector_for_each(flag, &parts.flags) {
		if (flag->letter)
			write_flag(output, flag, true);
		write_flag(output, flag, false);
	}
	output_printf(output, "\t\t'%s'\n\t;;\n",
		      command->runs_workload ? "*:::command:_normal" : "*:file:_files");
}

void write_zsh_completion(struct output *output)
{
	output_string(output, "#compdef leadsamp\n\n"
			      "local program=$words[1]\n\n"
			      "_leadsamp_events() {\n"
			      "\tlocal -a events=($(" LIST_EVENTS "))\n"
			      "\tcompset -P '*[,{]'\n"
			      "\tcompadd -q -S , -a events\n"
			      "}\n\n");
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	output_printf(output,
		      "_leadsamp_fields() {\n\tcompset -P '*[,+]'\n\tcompadd -q -S , %s\n}\n\n",
		      usual_field_names(&arena, " "));
	output_string(output, "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
			      "\tlocal -a known=(\n");
	for (const struct command *const *command = commands; *command; command++) {
		output_printf(output, "\t\t'%s:", (*command)->name);
		output_quoted(output, (*command)->summary);
		output_string(output, "'\n");
	}
	output_string(output, "\t)\n\t_describe command known\n\treturn\nfi\n\n"
			      "shift words\n((CURRENT--))\ncase $words[1] in\n");
	for (const struct command *const *command = commands; *command; command++)
		write_command(output, *command);
	output_string(output, "esac\n");
}
