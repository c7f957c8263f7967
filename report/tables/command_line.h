/* The command that prints what a view shows. */
#pragma once

#include "query/query.h"

/* As report, or with a `function` as annotate. `profile` has the files. The caller frees it. */
char *command_for(const struct query *query, const struct profile *profile, const char *function);
/* As --tid reads them. */
void output_id_ranges(struct output *line, const id_ranges *ranges);
