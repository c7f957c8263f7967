/* Quantiles of any number of values, to within 2%, in bounded memory. All zeros is empty. */
#pragma once

#include "base/arithmetic.h"
#include "base/vector.h"

enum {
	/* Each power of two is cut into 64 buckets. */
	HISTOGRAM_FRACTION_BITS = 6,
};

struct histogram_bucket {
	uint64_t count, sum;
};

struct histogram {
	VECTOR(struct histogram_bucket) buckets;
	uint64_t count, largest;
};

void histogram_deinit(struct histogram *histogram);

static inline size_t histogram_bucket_of(uint64_t value)
{
	int shift = 63 - HISTOGRAM_FRACTION_BITS -
		    __builtin_clzll(value | 1 << HISTOGRAM_FRACTION_BITS);
	return ((size_t)shift << HISTOGRAM_FRACTION_BITS) + (value >> shift);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	size_t index = histogram_bucket_of(value);
	if (index >= histogram->buckets.count)
		vector_resize(&histogram->buckets, index + 1);
	histogram->buckets.items[index].count++;
	histogram->buckets.items[index].sum += value;
	histogram->count++;
	histogram->largest = MAX(histogram->largest, value);
}

void histogram_merge(struct histogram *histogram, const struct histogram *other);
/* The sum of the values that exceed `limit`. */
uint64_t histogram_sum_above(const struct histogram *histogram, uint64_t limit);
/* `fraction` 0.5 is the median. 0 if empty. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);
