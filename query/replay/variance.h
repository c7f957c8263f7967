/* What a row of a weighed event adds to the variance of any sum that holds it. */
#pragma once

#include "base/arithmetic.h"
#include "format/block.h"
#include "format/schema.h"

/* The field with the part of a count that is certain; NOT_DECLARED if that is 1. */
static inline uint32_t field_of_own_part(const struct description *description, uint32_t event)
{
	return *description->events.items[event].unit
		       ? description_find_field(description, BLOCK_SIZE_FIELD)
		       : NOT_DECLARED;
}

/* A negative count takes away just what its positive twin added. A tail is exact. */
static inline unsigned __int128 variance_of_row(const struct block *block, const struct row *row,
						uint32_t own_field)
{
	if (row->kind == READOUT_TAIL || row->cause == GAP_DAMAGED)
		return 0;
	uint64_t count = *block_counts(block, (size_t)(row - block->rows.items)), own = 1;
	if (own_field != NOT_DECLARED) {
		struct value size = block_value(block, row, own_field, FIELD_TYPE_UNSIGNED);
		own = value_is_known(size) ? size.number : 0;
	}
	uint64_t weight = count > INT64_MAX ? -count : count;
	unsigned __int128 variance = (unsigned __int128)weight * subtract_or_zero(weight, own);
	return count > INT64_MAX ? -variance : variance;
}

/* Where frees outweigh allocations, as in a stretch of time, the sum is negative. */
static inline double variance_as_real(unsigned __int128 sum)
{
	return (double)((__int128)sum < 0 ? -sum : sum);
}
