/* The counts in a file of `perf stat record`: each counter's running value, round by round. */
#pragma once

#include "query/perfdata/file.h"

struct perf_round {
	uint64_t elapsed_ns;
	/* By event, from the start and over all CPUs and threads. NULL after the last round. */
	const struct event_total *totals;
};

/* `file` must outlive it. */
struct perf_rounds *perf_rounds_create(const struct perf_file *file);
void perf_rounds_destroy(struct perf_rounds *rounds);
DEFINE_AUTO_DESTROY(perf_rounds)

/* The round holds until the next call. Nothing in it is less than in the one before. */
struct error *perf_rounds_next(struct perf_rounds *rounds, struct perf_round *round) MUST_USE;
struct perf_ending perf_rounds_ending(const struct perf_rounds *rounds);
