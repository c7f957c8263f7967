/* A row for each lock. `limit` is the most that are printed, or 0 for all. */
#pragma once

#include "query/locks.h"
#include "report/tables/print.h"

void print_locks_text(const struct lock_table *locks, size_t limit,
		      struct destination *destination);
void print_locks_data(const struct lock_table *locks, size_t limit, enum data_format format,
		      struct destination *destination);
