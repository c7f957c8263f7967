#include "cli/command.h"

const struct command *const commands[] = {
	&record_command,
	&list_command,
	&report_command,
	&script_command,
	NULL,
};
