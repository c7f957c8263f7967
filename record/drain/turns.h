/*
 * Waits and calls span rings, so their records must take turns, in order of time. The stretch is
 * cut into slices. While one thread feeds a slice, the other workers write the blocks that it has
 * filled, and decode, unwind and sort the next slice.
 */
#pragma once

#include "record/drain/merger.h"

/* Between the sink's `begin` and `end`. The runs have about `bytes` before `until_ns`. */
struct error *feed_in_turns(struct merger *merger, size_t workers, uint64_t until_ns, double bytes)
	MUST_USE;
void trays_destroy(struct trays *trays);
