/*
 * A stream's first sample comes after exactly one period, and so never shows how its task began.
 * Those samples and the tails are the part of an event that may be in the wrong functions.
 */
#pragma once

#include "base/map.h"
#include "format/block.h"

struct stream_sum {
	uint64_t stream, samples, sampled;
	bool has_tail;
};

/* Of an event's own samples. All zeros is an empty one. */
struct stream_sums {
	VECTOR(struct stream_sum) list;
	struct map by_stream;
};

void stream_sums_deinit(struct stream_sums *sums);
void stream_sums_add_block(struct stream_sums *sums, const struct block *block);
void stream_sums_merge(struct stream_sums *sums, const struct stream_sums *other);
/*
 * What one sample of each stream weighs, in all. `is_excerpt`: a long stream may show few samples,
 * so only those count that were seen to end.
 */
uint64_t stream_sums_first_samples(const struct stream_sums *sums, bool is_excerpt);
