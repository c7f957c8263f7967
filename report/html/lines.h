/* The hottest source lines, for the page to show under a function. */
#pragma once

#include "base/data_writer.h"
#include "query/dataset.h"

/* With no rows if an input is a pipe, which cannot be read again. */
struct error *ask_for_lines(struct dataset *dataset, const struct query *query,
			    struct profile *lines) MUST_USE;
void write_lines(struct data_writer *facts, const struct profile *lines);
