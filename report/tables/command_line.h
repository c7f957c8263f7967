/* The command that prints what a view shows. */
#pragma once

#include "query/conclusions.h"

/* As report, or with a `function` as annotate. `profile` has the files. The caller frees it. */
char *command_for(const struct query *query, const struct profile *profile, const char *function);
/* The one that asks the next question, with the same files and filters. The caller frees it. */
char *next_command(const struct query *query, const struct profile *profile,
		   const struct conclusions *conclusions);
/* Those that choose its rows and readouts, each after a space. */
void output_query_flags(struct output *line, const struct query *query);
/* As --tid reads them. */
void output_id_ranges(struct output *line, const id_ranges *ranges);
