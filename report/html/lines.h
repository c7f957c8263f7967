/* The hottest source lines, for the page to show under a function. */
#pragma once

#include "base/data_writer.h"
#include "query/query.h"

struct query query_for_lines(const struct query *query);
/* `lines` is its answer, or all zeros for a pipe, which cannot be read again. */
void write_lines(struct data_writer *facts, const struct profile *lines);
