/* Which events are read in another's samples. Only the samples tell: a file need name no groups. */
#pragma once

#include "query/perfdata/file.h"

/* Sets each event's `has_samples` and `read_by`, if any event's samples hold a group's values. */
struct error *perf_find_groups(struct perf_file *file) MUST_USE;

/* Whether it only counts: perf gives such an event no period, and simpleperf an endless one. */
bool perf_never_samples(const struct perf_event_attr *attr);
