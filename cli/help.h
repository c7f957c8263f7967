/* --help, from the tables of the commands. */
#pragma once

#include "cli/command.h"

extern const struct flag help_flag;

/* To standard output; NULL for the list of commands. Returns the exit status. */
int print_help(const struct command *command);
