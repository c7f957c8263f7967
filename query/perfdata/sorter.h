/* The kernel's records in a perf.data file, in time order. */
#pragma once

#include "query/perfdata/file.h"

struct sorted_record {
	const uint8_t *bytes; /* NULL at the end */
	uint64_t time_ns; /* 0 for those that perf made up, of what ran before it started */
	uint32_t source; /* 0 if it has no id, or an unknown one */
	uint32_t size;
};

/* `file` must outlive it. */
struct perf_sorter *perf_sorter_create(const struct perf_file *file);
void perf_sorter_destroy(struct perf_sorter *sorter);
DEFINE_AUTO_DESTROY(perf_sorter)

/* Before the first record: the earliest time that any has, or 0. */
struct error *perf_sorter_start(struct perf_sorter *sorter, uint64_t *start_ns) MUST_USE;
typedef VECTOR(uint8_t *) spent_runs;
/* From now on it adds its used memory to `runs`, and records hold until the caller frees that. */
void perf_sorter_leave_runs_in(struct perf_sorter *sorter, spent_runs *runs);
/* Without that, the record holds until the next call. */
struct error *perf_sorter_next(struct perf_sorter *sorter, struct sorted_record *record) MUST_USE;

struct perf_ending perf_sorter_ending(const struct perf_sorter *sorter);
/* Whether the limit on memory made it hand out records ahead of earlier ones. */
bool perf_sorter_fell_short(const struct perf_sorter *sorter);
