/* Runs a command several times for stat -r, each in a process of its own. */
#pragma once

#include "base/series.h"
#include "record/stat/counting.h"

/* What the runs share. */
struct repetition {
	uint64_t wanted, done, failed;
	bool goes_on; /* the last run ended well, and left the printing to a later one */
	struct series wall_ns, counts[EVENTS_MAX];
	struct event_total sums[EVENTS_MAX];
};

/*
 * It returns in each run's process with `*repetition` set. In the caller's own it returns last,
 * with NULL there and the last run's status.
 */
struct error *repeat_in_children(uint64_t runs, struct repetition **repetition, int *status)
	MUST_USE;
/* Adds the run. If it is the last, its summary becomes the mean of all, and it returns true. */
bool repetition_add(struct repetition *repetition, struct counting *counting);
