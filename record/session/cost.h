/* What measuring has cost the target: how often it was disturbed, times a trial of each way. */
#pragma once

#include "record/session/plan.h"

struct disturbances {
	uint64_t interrupts; /* samples of clocks and hardware events */
	uint64_t hits; /* samples of other events, which are taken where the event happens */
	uint64_t switches; /* of tasks; an event that counts them is heeded too */
	uint64_t markers;
	bool of_short_tasks; /* most samples were those of the extra clock */
};

/*
 * Adds a note if the cost is over 5% of the target's own CPU time. Where it could be, this thread
 * measures itself for some milliseconds, so call it only after counting has stopped.
 */
void note_cost(struct plan *plan, const struct disturbances *disturbances,
	       const struct summary *summary);
