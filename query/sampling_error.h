/* How far a sum of weighed samples may be from the truth. */
#pragma once

#include "query/profile.h"
#include "query/replay/variance.h"

/* Whether the filter passes all of a task's counts or none. */
bool filter_keeps_tasks_whole(const struct filter *filter);

/* The truth is that near to the row's count 19 times in 20. NaN unless the event is weighed. */
double row_error(const struct profile *profile, const struct profile_row *row, uint32_t event);
