#include "cli/command.h"

const struct command *const commands[] = {
	&report_command,
	&script_command,
	NULL,
};
