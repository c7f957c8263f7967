/*
 * A marker is no sample, so what a stream counted in a region waits for its next sample in that
 * region. Each region's readouts then add up to exactly what was counted inside it.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

/* All zeros holds nothing. `width` is the same in every call. */
struct carry {
	u64_vector set_aside; /* since the stream's last readout, for whichever regions */
	struct map by_region; /* to the first of its counts */
	u64_vector held;
};

void carry_deinit(struct carry *carry);

/* The stream leaves `region`. `deltas` is all that it counted since its last readout. */
void carry_set_aside(struct carry *carry, uint32_t region, const uint64_t *deltas, uint32_t width);
/* Keeps counts that carry_take() gave, and that had no readout after all. */
void carry_hold(struct carry *carry, uint32_t region, const uint64_t *counts, uint32_t width);
/* For a readout in `region`: turns those deltas into what is due to it. */
void carry_take(struct carry *carry, uint32_t region, uint64_t *deltas, uint32_t width);
