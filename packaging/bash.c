/* Completion for bash, on top of the bash-completion package. */
#include "packaging/describe.h"

static const char completer[] =
	"_leadsamp() {\n"
	"\tlocal cur prev words cword split flags valued runs_workload choices offer i\n"
	"\t_init_completion -s -n : || return\n"
	"\tlocal program=${words[0]}\n"
	"\tif ((cword == 1)) || [[ ${words[1]} == help ]]; then\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -W \"$(_leadsamp_commands)\" -- \"$cur\")\n"
	"\t\treturn\n"
	"\tfi\n"
	"\t_leadsamp_describe \"${words[1]}\" \"$prev\"\n"
	"\tfor ((i = 2; runs_workload && i <= cword; i++)); do\n"
	"\t\tif [[ \" $valued \" == *\" ${words[i]} \"* ]]; then\n"
	"\t\t\t((i++))\n"
	"\t\telif [[ ${words[i]} != -* || ${words[i - 1]} == -- ]]; then\n"
	"\t\t\t# Bash splits words at = and :, so its own list may be longer.\n"
	"\t\t\tlocal start=$i\n"
	"\t\t\twhile ((start < COMP_CWORD)) && [[ ${COMP_WORDS[start]} != \"${words[i]}\" ]]; do\n"
	"\t\t\t\t((start++))\n"
	"\t\t\tdone\n"
	"\t\t\t_command_offset \"$start\"\n"
	"\t\t\treturn\n"
	"\t\tfi\n"
	"\tdone\n"
	"\tcase $offer in\n"
	"\tchoices) mapfile -t COMPREPLY < <(compgen -W \"${choices//|/ }\" -- \"$cur\") ;;\n"
	"\tfiles) _filedir ;;\n"
	"\tfolders) _filedir -d ;;\n"
	"\tpids) _pids ;;\n"
	"\tevents)\n"
	"\t\tlocal last=${cur##*[,\\{]}\n"
	"\t\tchoices=$(" LIST_EVENTS ")\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -P \"${cur%\"$last\"}\" -W \"$choices\" -- "
	"\"$last\")\n"
	"\t\t__ltrim_colon_completions \"$cur\"\n"
	"\t\t;;\n"
	"\tfields)\n"
	"\t\tlocal last=${cur##*[,+]}\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -P \"${cur%\"$last\"}\" -W \"$(_leadsamp_fields)\" "
	"-- "
	"\"$last\")\n"
	"\t\t;;\n"
	"\tnothing) ;;\n"
	"\t*)\n"
	"\t\tif [[ $cur == -* ]]; then\n"
	"\t\t\tmapfile -t COMPREPLY < <(compgen -W \"$flags $valued\" -- \"$cur\")\n"
	"\t\telif ! $split; then\n"
	"\t\t\t_filedir\n"
	"\t\tfi\n"
	"\t\t;;\n"
	"\tesac\n"
	"}\n\n"
	"complete -F _leadsamp leadsamp\n";

static void output_spellings(struct output *output, const struct flag *flag, const char *between)
{
	if (flag->letter)
		output_printf(output, "-%c%s", flag->letter, between);
	output_printf(output, "--%s", flag->name);
}

static void write_list(struct output *output, const struct command_parts *parts, bool valued)
{
	output_printf(output, "\t\t%s='", valued ? "valued" : "flags");
	vector_for_each(flag, &parts->flags)
		if (!!flag->value == valued) {
			output_char(output, ' ');
			output_spellings(output, flag, " ");
		}
	output_string(output, "'\n");
}

static void write_command(struct output *output, const struct command *command)
{
	static const char *const offers[] = {
		[OFFER_NOTHING] = "nothing", [OFFER_CHOICES] = "choices", [OFFER_FILES] = "files",
		[OFFER_FOLDERS] = "folders", [OFFER_EVENTS] = "events",	  [OFFER_PIDS] = "pids",
		[OFFER_FIELDS] = "fields",
	};
	CLEANUP(command_parts_deinit) struct command_parts parts = command_parts(command);
	output_printf(output, "\t%s)\n\t\truns_workload=%d\n", command->name,
		      command->runs_workload);
	write_list(output, &parts, false);
	write_list(output, &parts, true);
	output_string(output, "\t\tcase $2 in\n");
	vector_for_each(flag, &parts.flags) {
		if (!flag->value)
			continue;
		output_string(output, "\t\t");
		output_spellings(output, flag, " | ");
		output_printf(output, ") offer=%s", offers[offer_for(flag)]);
		if (flag->kind == FLAG_CHOICE)
			output_printf(output, " choices='%s'", flag->value);
		output_string(output, " ;;\n");
	}
	output_string(output, "\t\tesac\n\t\t;;\n");
}

void write_bash_completion(struct output *output)
{
	output_string(output, "# shellcheck shell=bash\n_leadsamp_commands() {\n\techo");
	for (const struct command *const *command = commands; *command; command++)
		output_printf(output, " %s", (*command)->name);
	output_string(output, " --help --version\n}\n\n"
			      "# Takes a command, and the word before the cursor.\n"
			      "_leadsamp_describe() {\n\tcase $1 in\n");
	for (const struct command *const *command = commands; *command; command++)
		write_command(output, *command);
	output_string(output, "\tesac\n}\n\n");
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	output_printf(output, "_leadsamp_fields() {\n\techo %s\n}\n\n",
		      usual_field_names(&arena, " "));
	output_string(output, completer);
}
