#include "ledger/account/histogram.h"

void histogram_deinit(struct histogram *histogram)
{
	vector_deinit(&histogram->buckets);
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
	vector_resize(&histogram->buckets, MAX(histogram->buckets.count, other->buckets.count));
	for (size_t i = 0; i < other->buckets.count; i++) {
		histogram->buckets.items[i].count += other->buckets.items[i].count;
		histogram->buckets.items[i].sum += other->buckets.items[i].sum;
	}
	histogram->count += other->count;
	histogram->largest = MAX(histogram->largest, other->largest);
}

uint64_t histogram_sum_above(const struct histogram *histogram, uint64_t limit)
{
	uint64_t sum = 0;
	for (size_t i = histogram_bucket_of(limit) + 1; i < histogram->buckets.count; i++)
		sum += histogram->buckets.items[i].sum;
	return sum;
}

uint64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
	uint64_t rank = (uint64_t)(fraction * (double)histogram->count), passed = 0;
	vector_for_each(bucket, &histogram->buckets) {
		passed += bucket->count;
		if (passed > rank)
			return bucket->sum / bucket->count;
	}
	return histogram->largest;
}
