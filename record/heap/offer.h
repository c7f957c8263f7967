/* Has the programs that are started from now on load the heap's sampler, and share its table. */
#pragma once

#include "base/error.h"
#include "format/heap_table.h"

/* All zeros is none. */
struct heap_offer {
	struct heap_table *table;
	int fd;
	uint64_t stack_ns; /* what it costs to take one; 0 if none is taken */
};

struct error *heap_offer_init(struct heap_offer *offer) MUST_USE;
void heap_offer_deinit(struct heap_offer *offer);
/* Has the sampler call its stub, at an address that is the same in all processes. */
void heap_offer_ask_for_stacks(const struct heap_offer *offer);
