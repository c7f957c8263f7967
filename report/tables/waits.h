/* A profile's longest waits. */
#pragma once

#include "report/tables/print.h"

/* Both print nothing if it has none. */
void print_first_waits(const struct profile *profile, size_t count,
		       struct destination *destination);
void print_longest_waits(const struct profile *profile, struct destination *destination);
void write_longest_waits(struct data_writer *writer, const struct profile *profile);
