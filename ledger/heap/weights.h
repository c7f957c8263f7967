/* What each sampled block stands for. The weights of a thread never pass its exact counts. */
#pragma once

#include "format/heap_table.h"

#include <stddef.h>

struct weighed_block {
	uint64_t size, mean, counts[HEAP_MEASURES]; /* as in the table */
	uint64_t weights[HEAP_MEASURES], live_weight;
};

/* Of one class of one thread. All zeros is a new one. */
struct class_account {
	uint64_t at_last_sample[HEAP_MEASURES]; /* its exact counts then */
	uint64_t at_end[HEAP_MEASURES]; /* its last counts; 0 while the thread runs */
	uint64_t booked[HEAP_MEASURES]; /* in samples and tails */
};

/* Sets the weights of the blocks that were sampled since the last call. */
void weigh_blocks(struct class_account *account, struct weighed_block *const *blocks, size_t count);
