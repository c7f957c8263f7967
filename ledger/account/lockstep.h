/*
 * Finds out whether a typed period kept step with a loop. The functions of a thread's samples then
 * repeat in a fixed order. A period that always met the same function leaves no such trace.
 */
#pragma once

#include "format/block.h"
#include "ledger/account/findings.h"

enum {
	LOCKSTEP_ORDERS = 16,
};

/* All zeros is an empty one. */
struct lockstep {
	uint64_t judged; /* samples */
	/* A period that drifts through the loop sees all of it, and so gives several orders. */
	struct repeating_order {
		uint64_t samples;
		uint32_t points;
	} orders[LOCKSTEP_ORDERS];
};

/* `event` took the block's samples. Locations whose functions are not filled in show nothing. */
void lockstep_add_block(struct lockstep *lockstep, const struct event *event,
			const struct block *block);
void lockstep_merge(struct lockstep *lockstep, const struct lockstep *other);
void lockstep_diagnose(const struct lockstep *lockstep, const struct event *event,
		       struct findings *findings);
