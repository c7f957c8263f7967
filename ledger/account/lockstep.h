/*
 * Finds out whether a typed period kept step with a loop. The functions of a thread's samples then
 * repeat in a fixed order. A period that always met the same function shows only beside another
 * event of its group, whose own samples fall in code that it never met.
 */
#pragma once

#include "format/block.h"
#include "ledger/account/findings.h"

enum {
	LOCKSTEP_ORDERS = 16,
	LOCKSTEP_BUCKETS = 61,
};

/* All zeros is an empty one. */
struct lockstep {
	uint64_t judged; /* samples */
	/* A period that drifts through the loop sees all of it, and so gives several orders. */
	struct repeating_order {
		uint64_t samples;
		uint32_t points;
	} orders[LOCKSTEP_ORDERS];
	/* Functions of user code, which share a bucket by their numbers. */
	struct function_bucket {
		uint64_t samples, count;
	} functions[LOCKSTEP_BUCKETS];
};

/* Whether it has a fixed period that was typed, and skips counts. */
bool may_keep_step(const struct event *event);
/* Locations whose functions are not filled in show nothing. */
void lockstep_add_block(struct lockstep *lockstep, const struct description *description,
			const struct block *block);
void lockstep_merge(struct lockstep *lockstep, const struct lockstep *other);
/* These give true if they add the finding. */
bool lockstep_diagnose(const struct lockstep *lockstep, const struct event *event,
		       struct findings *findings);
/* For a leader that was sampled throughout, and a member of its group. */
bool lockstep_diagnose_beside(const struct lockstep *lockstep, const struct event *leader,
			      const struct lockstep *of_member, const struct event *member,
			      struct findings *findings);
