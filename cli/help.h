/* What the program says of itself, in --help, the manual pages and the completions alike. */
#pragma once

#include "base/arena.h"
#include "cli/command.h"

#define TAGLINE "a profiler whose counts add up"

extern const struct flag help_flag;
extern const struct example first_examples[];

struct status_meaning {
	bool of_recorders; /* of the commands that run a workload, or else of the others */
	const char *status, *meaning;
};

/* In order of precedence, up to one with no status. */
extern const struct status_meaning status_meanings[];

struct command_parts {
	string_vector paragraphs;
	VECTOR(struct flag) flags; /* --help too */
	struct arena arena;
};

struct command_parts command_parts(const struct command *command);
void command_parts_deinit(struct command_parts *parts);

/* With no command, the list of commands. Returns the exit status. */
int print_help(const struct command *command);
