/* Lists that grow side by side and are read one after another, in bounded memory. */
#pragma once

#include "base/output.h"

struct spilled_part {
	uint64_t offset;
	size_t size;
};

struct spooled_list {
	byte_vector latest;
	VECTOR(struct spilled_part) parts;
};

/* All zeros is an empty one. */
struct spool {
	VECTOR(struct spooled_list) lists;
	size_t bytes_held;
	struct output file; /* a scratch file, once it is needed */
	uint64_t file_size;
	byte_vector read_back;
	struct error *error; /* the first; spool_check() takes it */
};

void spool_deinit(struct spool *spool);

/* The number of the first of so many new lists. */
uint32_t spool_add_lists(struct spool *spool, size_t count);
void spool_spill(struct spool *spool);

static inline void spool_add(struct spool *spool, uint32_t list, const void *item, size_t size)
{
	const size_t bytes_held_max = 4 << 20;
	byte_vector *latest = &spool->lists.items[list].latest;
	vector_append(latest, (const uint8_t *)item, size);
	/* A CPU sees no pattern in the writes to a thousand lists. */
	__builtin_prefetch(latest->items + MIN(latest->count + 64, latest->capacity), true);
	spool->bytes_held += size;
	if (spool->bytes_held > bytes_held_max)
		spool_spill(spool);
}

/* Each part is whole items, and holds until the next call. NULL after the last part. */
const byte_vector *spool_part(struct spool *spool, uint32_t list, size_t part);
/* An error if anything was lost so far. */
struct error *spool_check(struct spool *spool) MUST_USE;
