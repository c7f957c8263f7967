/* Small integer helpers. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

/* The result for a qsort comparator. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* value * part / whole, rounded down, without overflow on the way. */
static inline uint64_t proportion(uint64_t value, uint64_t part, uint64_t whole)
{
	return (uint64_t)((unsigned __int128)value * part / whole);
}

static inline uint64_t subtract_or_zero(uint64_t value, uint64_t less)
{
	return value > less ? value - less : 0;
}
