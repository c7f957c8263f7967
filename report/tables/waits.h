/* A profile's longest waits. */
#pragma once

#include "report/tables/print.h"

/* Both print nothing if it has none. */
void print_longest_waits(const struct profile *profile, struct destination *destination);
void write_longest_waits(struct data_writer *writer, const struct profile *profile);
