/* The readouts of a recording, one at a time, in time order. */
#pragma once

#include "query/replay/replay.h"

/* It holds until the next call. */
struct row_ref {
	const struct block *block;
	const struct row *row;
	const struct origin *origin;
	const struct location *location;
	const uint64_t *counts;
	uint64_t block_serial; /* differs for each block read, for caches by dictionary index */
};

static inline struct row_ref row_ref_in_block(const struct block *block, size_t index,
					      uint64_t block_serial)
{
	const struct row *row = &block->rows.items[index];
	return (struct row_ref){
		.block = block,
		.row = row,
		.origin = &block->origins.items[row->origin],
		.location = &block->locations.items[row->location],
		.counts = block_counts(block, index),
		.block_serial = block_serial,
	};
}

/* `members`: also hand out the readouts of members that sampled themselves. */
struct timeline *timeline_create(struct replay *replay, const struct filter *filter, bool members);
void timeline_destroy(struct timeline *timeline);
DEFINE_AUTO_DESTROY(timeline)

/* Of a live stream: it is called when all has been handed out, before the wait for more. */
void timeline_on_pause(struct timeline *timeline, bool (*go_on)(void *context), void *context);
/* At the end, `ref->row` is NULL. */
struct error *timeline_next(struct timeline *timeline, struct row_ref *ref) MUST_USE;
/* Of the whole selection, once the end has been reached. */
const struct account *timeline_account(const struct timeline *timeline);
