/* An address space: which object lies where. Copies share their memory until one changes. */
#pragma once

#include "base/vector.h"

struct mapped_range {
	uint64_t start, end;
	uint64_t bias; /* an address, less its offset in the object */
	uint32_t object;
};

typedef VECTOR(struct mapped_range) mapped_range_vector;

/* NULL is an empty one. */
struct space {
	/* Sorted, and without overlaps. An addition moves only one slice; none is empty. */
	VECTOR(mapped_range_vector) slices;
	size_t range_count, owners;
};

struct space *space_copy(struct space *space);
void space_destroy(struct space *space);
DEFINE_AUTO_DESTROY(space)

/* The range replaces whatever it covers. */
void space_add(struct space **space, struct mapped_range range);
/* A new space, of the stretches on which both agree. */
struct space *space_intersect(const struct space *a, const struct space *b);

/* NULL if there is none. It holds until the space changes. */
const struct mapped_range *space_find(const struct space *space, uint64_t address);
/* The same for the first range that ends after the address. Pass its end to get the next. */
const struct mapped_range *space_next(const struct space *space, uint64_t address);
