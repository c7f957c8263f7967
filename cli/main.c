#include "base/spelling.h"
#include "cli/habits.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "record/session/signals.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>

/* For the out-of-memory handler, which takes no arguments. */
static int failure_status = STATUS_FAILURE;

static void die_of_no_memory(void)
{
	fputs("leadsamp: out of memory\n", stderr);
	_exit(failure_status);
}

/* Otherwise a file that we open could become standard error. They close again at exec. */
static void occupy_standard_descriptors(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_indirect(&fd);
}

static struct error *find_command(const char *name, const struct command **found)
{
	/* Nothing is allocated before the command, and so its status for a failure, is known. */
	for (const struct command *const *command = commands; (*found = *command); command++)
		if (same_spelling(name, (*command)->name))
			return NULL;
	AUTO_VECTOR string_vector names = { 0 };
	for (const struct command *const *command = commands; *command; command++)
		vector_push(&names, (*command)->name);
	TRY(refuse_pasted(name));
	const char *advice = advice_for_command(name, NULL);
	if (advice)
		return error_usage("there is no command '%s'; %s", name, advice);
	AUTO_FREE char *suggestion = suggest_spelling(name, &names);
	return error_usage("there is no command '%s'%s", name,
			   *suggestion ? suggestion : "; 'leadsamp --help' lists them");
}

/* A word such as the `record` of `stat record` is perf's only if it failed as a program or file. */
static struct error *run_command(const struct command *command, int argc, char **argv, int *status)
{
	const char *first = argv[1];
	struct error *error = command->run(argc, argv, status);
	if (!error || !first || !access(first, F_OK) ||
	    (command->runs_workload && error->code != ERROR_COMMAND_NOT_FOUND))
		return error;
	const char *advice = advice_for_command(command->name, first);
	if (!advice)
		return error;
	return error_first(
		error_create(error->code, "there is no '%s %s'; %s", command->name, first, advice),
		error);
}

static int status_of(const struct error *error, const struct command *command)
{
	if (error->code == ERROR_COMMAND_NOT_FOUND)
		return STATUS_NOT_FOUND;
	if (error->code == ERROR_COMMAND_NOT_RUNNABLE)
		return STATUS_NOT_RUNNABLE;
	if (command && command->runs_workload)
		return STATUS_RECORDER_FAILURE;
	return error->code == ERROR_USAGE ? STATUS_USAGE : STATUS_FAILURE;
}

int main(int argc, char **argv)
{
	set_out_of_memory_handler(die_of_no_memory);
	occupy_standard_descriptors();
	/* Only for the widths of characters: numbers never follow the locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2)
		return print_help(NULL) ?: STATUS_USAGE;
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version"))
		return puts("leadsamp " LEADSAMP_VERSION) < 0 || fflush(stdout);
	bool help =
		!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
	if (help && argc == 2)
		return print_help(NULL);

	const struct command *command;
	AUTO_DESTROY(error) *error = find_command(argv[1 + help], &command);
	int status = 0;
	if (command && help)
		return print_help(command);
	if (command) {
		failure_status = command->runs_workload ? STATUS_RECORDER_FAILURE : STATUS_FAILURE;
		error = run_command(command, argc - 1, argv + 1, &status);
	}
	if (!error)
		return pass_on_interrupt(status);
	say("%s", error->message);
	return status_of(error, command);
}
