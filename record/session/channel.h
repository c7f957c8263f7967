/* A ring, what it carries, and what it has lost. */
#pragma once

#include "record/drain/sleepers.h"
#include "record/kernel/ring.h"

struct channel {
	struct ring ring;
	uint32_t number;
	enum lost_records carries;
	uint64_t any_counter_id; /* of a counter that writes here */
	uint64_t lost; /* by the kernel's count, once its counters have had their last read */
	struct sleepers *sleepers; /* who looks at its records first, or NULL; not owned */
	uint64_t births; /* of tasks, so far */
	bool was_full; /* when it last held anything */
};

/* NULL with errno set; EPERM is the lock limit. */
struct channel *channel_create(uint32_t number, enum lost_records carries, struct place place,
			       uint64_t pages);
void channel_destroy(struct channel *channel);

void channel_drain(struct channel *channel, uint64_t sample_bytes_max, struct pump *pump);
/* The kernel tells of a loss ahead of the next record, so of the last one it never does. */
void channel_report_last_loss(const struct channel *channel, bool lost_is_known, struct pump *pump);
