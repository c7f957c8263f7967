/* What perf's users type from habit: it works, or the error gives the leadsamp way. */
#pragma once

#include "base/error.h"

enum habit_effect {
	HABIT_ACCEPT, /* it asks for what happens anyway, or tunes only perf itself */
	HABIT_NOTE, /* the result is the usual one, and `text` tells where to find the rest */
	HABIT_MEANS, /* the flag that `text` names */
	HABIT_UNDOES, /* the switch that `text` names */
	HABIT_REFUSE, /* with the advice in `text` */
};

/* Flags of perf's. A spelling that the command has for itself keeps its own meaning. */
struct habit {
	const char *commands; /* with spaces between them, as in the other lists */
	const char *spellings; /* one that takes a value ends in =, or in ? if that is optional */
	enum habit_effect effect;
	const char *text;
	/* For HABIT_MEANS, the value that it stands for. For HABIT_REFUSE, those that are fine. */
	const char *values;
};

/* Up to one with no commands. */
extern const struct habit habits[];

/* For a command of perf's, with its subcommand or NULL: the leadsamp way, or NULL if unknown. */
const char *advice_for_command(const char *name, const char *subcommand);
/* Our name for a kind of event that `perf list` abbreviates; else the pattern itself. */
const char *habitual_list_pattern(const char *pattern);
