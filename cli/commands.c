#include "cli/command.h"

const struct command *const commands[] = {
	&record_command,
	&report_command,
	&script_command,
	NULL,
};
