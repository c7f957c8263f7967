/*
 * The kernel writes a thread's switch out before it stops its task-clock, and its switch in after
 * it starts it again. This measures the microseconds that both would count, so that they can be
 * taken off the waits: it compares the growth of the clock with the runs between switches.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of all threads together. All zeros is a new one. */
struct overlap {
	uint64_t running, runs;
	uint64_t ends_less_starts_ns; /* modulo 2^64 */
	uint64_t excess_ns, runs_at_reading; /* at the last reading; the first modulo 2^64 */
	bool is_comparable; /* with that reading: every run since is known */
	int64_t owed_ns;
	uint64_t each_ns; /* of a run, lately */
};

/* `since_ns` is the thread's own: when its run began, or 0 while it has none. */
void overlap_begin_run(struct overlap *overlap, uint64_t *since_ns, uint64_t time_ns);
void overlap_end_run(struct overlap *overlap, uint64_t *since_ns, uint64_t time_ns);
/* `clock_ns` is all the task-clock so far. */
void overlap_read_clock(struct overlap *overlap, uint64_t time_ns, uint64_t clock_ns);
/* What to take off one end of a wait of that length. */
uint64_t overlap_take(struct overlap *overlap, uint64_t length_ns);
