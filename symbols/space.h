/* An address space: which object lies where. Copies share their memory until one changes. */
#pragma once

#include "base/vector.h"

struct region {
	uint64_t start, end;
	uint64_t bias; /* an address, less its offset in the object */
	uint32_t object;
};

/* NULL is an empty one. */
struct space {
	VECTOR(struct region) regions; /* sorted, and without overlaps */
	size_t owners;
};

struct space *space_copy(struct space *space);
void space_destroy(struct space *space);

/* The region replaces whatever it covers. */
void space_add(struct space **space, struct region region);
/* A new space, of the stretches on which both agree. */
struct space *space_intersect(const struct space *a, const struct space *b);

/* The place of the first region that ends after the address. */
static inline size_t space_search(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->regions.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->regions.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline const struct region *space_find(const struct space *space, uint64_t address)
{
	if (!space)
		return NULL;
	size_t at = space_search(space, address);
	return at < space->regions.count && space->regions.items[at].start <= address
		       ? &space->regions.items[at]
		       : NULL;
}
