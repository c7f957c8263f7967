/* A profile's longest waits. */
#pragma once

#include "report/tables/print.h"

/* Both print nothing if it has none. */
void print_first_waits(const struct profile *profile, size_t count,
		       struct destination *destination);
void print_longest_waits(const struct profile *profile, struct destination *destination);
void write_longest_waits(struct data_writer *writer, const struct profile *profile);

/* For report --waits. */
void print_waits_text(const struct profile *profile, struct destination *destination);
void print_waits_data(const struct profile *profile, enum data_format format,
		      struct destination *destination);
