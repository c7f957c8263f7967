/* A function's instructions in each format. */
#pragma once

#include "base/table.h"
#include "query/instructions.h"
#include "report/tables/print.h"

/* How to read it. */
const char *listing_note(const struct code_listing *listing);

/* Returns the row of the table that has most of the main event. */
size_t tabulate_instructions(const struct code_listing *listing, struct table *table);
void print_instructions_text(const struct query *query, const struct code_listing *listing,
			     struct destination *destination);
/* CSV has no place for the findings. */
void print_instructions_data(const struct code_listing *listing, enum data_format format,
			     struct destination *destination);
