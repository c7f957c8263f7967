/* A column of numbers, stored as byte planes of their distances from a typical value. */
#pragma once

#include "format/payload.h"

/* Ends the payload's current record with the column. `values` is overwritten. */
void column_encode(struct payload *payload, uint64_t tag, uint64_t *values, size_t count);
/* More than `count_max` values fail the cursor. */
void column_decode(struct cursor *body, size_t count_max, u64_vector *values);

enum {
	COLUMN_PROBES = 31,
};

/* About how many bits these values, picked from a column, would take. They are reordered. */
unsigned column_cost(uint64_t *probes, size_t count);
