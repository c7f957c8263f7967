/* Tells a target that waits for a CPU from one that sleeps, by an occasional look at /proc. */
#pragma once

#include "record/session/target.h"

/* All zeros has seen nothing. */
struct runnable_time {
	uint64_t last_look_ns;
	uint64_t seen_ns, runnable_ns; /* the second: when some thread had a CPU or wanted one */
};

/*
 * Call it often; it looks ever more seldom, and is done before `until_ns`. `command` is the
 * command's pid, or 0.
 */
void runnable_time_look(struct runnable_time *time, const struct target *target, int32_t command,
			uint64_t until_ns);
bool runnable_time_prevails(const struct runnable_time *time);
