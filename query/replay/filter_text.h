/* Filters as people type them. */
#pragma once

#include "query/replay/filter.h"

/* One list for each flag. All zeros is no filter. */
struct filter_texts {
	const char *time, *slower_than;
	string_vector pids, tids, cpus, comms, regions, during, conditions;
	string_vector symbols, objects, focus, ignore, hide;
	bool own_code, critical_path;
};

void filter_texts_deinit(struct filter_texts *texts);
/* The filter's text is that of `texts`, or lives in `arena`. */
struct error *filter_parse(const struct filter_texts *texts, struct arena *arena,
			   struct filter *filter) MUST_USE;
