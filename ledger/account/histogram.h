/* Quantiles of any number of values, to within 2%, in bounded memory. All zeros is empty. */
#pragma once

#include "base/vector.h"

struct histogram_bucket {
	uint64_t count, sum;
};

struct histogram {
	VECTOR(struct histogram_bucket) buckets;
	uint64_t count, largest;
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *histogram, const struct histogram *other);
/* The sum of the values that exceed `limit`. */
uint64_t histogram_sum_above(const struct histogram *histogram, uint64_t limit);
/* `fraction` 0.5 is the median. 0 if empty. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);
