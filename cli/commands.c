#include "cli/command.h"

const struct command *const commands[] = {
	&record_command,
	&stat_command,
	&top_command,
	&trace_command,
	&batch_command,
	&list_command,
	&report_command,
	&browse_command,
	&annotate_command,
	&script_command,
	&check_command,
	&compare_command,
	NULL,
};
