/*
 * A task takes its first sample after a whole period, so the start of a short one goes unseen, and
 * a task's period cannot be changed once it is born. But switching an event on or off reaches every
 * task. So the first group has an extra clock with a short period, whose samples count as the
 * leader's, and which is on only while tasks are short. A long task that follows them pays nothing.
 */
#pragma once

#include "record/session/open_events.h"

/* All zeros is one that is off. */
struct extra_clock {
	double births, cpu_ns; /* of late: both fade as the target uses CPU time */
	uint64_t births_seen, cpu_ns_seen, next_look_ns, looks;
	bool is_on, was_on;
};

/* Whether the group of this leader gets one. A period that was typed is left alone. */
bool wants_extra_clock(const struct plan *plan, uint32_t leader);
/* From those of the leader, as it is to have the same samples. */
struct perf_event_attr extra_clock_attributes(struct perf_event_attr leader);
/* Call it whenever the rings have been drained. It stays off unless the sink `has_room`. */
void extra_clock_steer(struct extra_clock *clock, const struct open_events *events, bool has_room,
		       uint64_t now_ns);
