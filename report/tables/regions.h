/* The calls of each region, in each format. */
#pragma once

#include "query/calls.h"
#include "report/tables/print.h"

/* The calls are the query's. */
void print_regions_text(const struct query *query, const struct profile *profile,
			struct destination *destination);
/* CSV has no place for the findings. */
void print_regions_data(const struct profile *profile, const struct calls *calls,
			enum data_format format, struct destination *destination);
