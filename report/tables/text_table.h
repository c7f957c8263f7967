/* The rows of a profile as a table, in as much detail as the width allows. */
#pragma once

#include "base/table.h"
#include "query/profile.h"

struct table_request {
	size_t columns; /* of the terminal, or 0 */
	size_t rows_max; /* below the total */
	bool sums_rest; /* a flat table ends in the sum of the rows past `rows_max` */
};

/* Fills an empty table, with as much detail as fits. Returns how many rows had no room. */
size_t tabulate_profile(const struct profile *profile, const struct table_request *request,
			struct table *table);
/* Whether the events that metric sets read are so many that only the main one has a column. */
bool hides_set_events(const struct profile *profile);
