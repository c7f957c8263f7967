/* The recorder's part in measuring waits: what threads did at the start, and their stacks. */
#pragma once

#include "record/session/open_events.h"

/* All zeros measures nothing. */
struct off_cpu {
	struct open_events *open_events;
	struct sleepers sleepers;
	VECTOR(struct ready_thread) ready; /* at `began_ns`, and not known to have run since */
	uint64_t began_ns, next_look_ns, next_sweep_ns;
	uint64_t next_clock_ns, next_clock_switches; /* both must be reached to read it again */
	/* For the rate of switches. */
	uint64_t window_ns, window_switches, calm_since_ns;
	bool is_on, samples_kernel_waits;
};

/* Before the events are opened. */
void off_cpu_init(struct off_cpu *off_cpu, struct open_events *open_events);
void off_cpu_deinit(struct off_cpu *off_cpu);

/* Once counting has begun, at `time_ns`. `command` is its pid, or 0 if it has only just started. */
void off_cpu_begin(struct off_cpu *off_cpu, int32_t command, uint64_t time_ns);
/* After each draining of the rings, and at the latest at off_cpu_deadline(). */
void off_cpu_look(struct off_cpu *off_cpu, uint64_t now_ns);
uint64_t off_cpu_deadline(const struct off_cpu *off_cpu);
/* Has the waits that are still open handed out as far as they have come. */
void off_cpu_settle(struct off_cpu *off_cpu, uint64_t time_ns);
void off_cpu_end(struct off_cpu *off_cpu, uint64_t time_ns, struct findings *notes);
