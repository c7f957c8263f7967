/*
 * Places those waits of one thread whose stacks were not read. The chance of being read depends on
 * a wait's length alone, so the latest one of about the same length is a fair sample of them.
 */
#pragma once

#include "format/block_builder.h"

/* All zeros has none. */
struct sampled_waits {
	VECTOR(struct sampled_wait) waits;
};

void sampled_waits_deinit(struct sampled_waits *sampled);

void sampled_waits_add(struct sampled_waits *sampled, uint64_t length_ns, struct stack stack);
/* The stack for an unread wait, which holds until the next addition; its depth is 0 for none. */
struct stack sampled_waits_estimate(struct sampled_waits *sampled, uint64_t length_ns);
