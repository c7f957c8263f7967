/* Lists that grow side by side and are printed one after another, in bounded memory. */
#pragma once

#include "base/output.h"

struct spilled_part {
	uint64_t offset;
	size_t size;
};

struct spooled_list {
	struct output items; /* the latest, each after a comma */
	VECTOR(struct spilled_part) parts;
};

/* All zeros is an empty one. */
struct spool {
	VECTOR(struct spooled_list) lists;
	size_t items_held;
	struct output file; /* a scratch file, once it is needed */
	uint64_t file_size;
	struct error *error; /* the first; spool_check() takes it */
};

void spool_deinit(struct spool *spool);

/* The number of the first of so many new lists. */
uint32_t spool_add_lists(struct spool *spool, size_t count);
void spool_spill(struct spool *spool);

/* Where to write the list's next item. It holds until the next call. */
static inline struct output *spool_item(struct spool *spool, uint32_t list)
{
	const size_t items_held_max = 1 << 18;
	if (++spool->items_held > items_held_max)
		spool_spill(spool);
	struct output *items = &spool->lists.items[list].items;
	output_char(items, ',');
	return items;
}

/* As a list of JSON. */
void spool_print(struct spool *spool, uint32_t list, struct output *output);
/* An error if anything was lost so far. */
struct error *spool_check(struct spool *spool) MUST_USE;
