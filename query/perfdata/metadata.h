/* The parts that describe a perf.data file. They are sections of a file, and records in a pipe. */
#pragma once

#include "query/perfdata/file.h"

enum {
	PERF_SOURCES_MAX = 1 << 20,
};

/* `ids` holds 64-bit words. */
struct error *perf_add_event(struct perf_file *file, struct cursor attributes, struct cursor ids)
	MUST_USE;

bool perf_feature_is_used(uint64_t feature);
void perf_read_feature(struct perf_file *file, uint64_t feature, struct cursor body);
/* The formats of tracepoints. */
void perf_read_tracing_data(struct perf_file *file, struct cursor body);

/* Any record may be given. */
struct error *perf_read_own_record(struct perf_file *file, const struct perf_record *record)
	MUST_USE;
