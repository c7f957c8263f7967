/*
 * With --switch-output or --overwrite, a file may begin in mid-run, where the counters that its
 * samples read already stand far above 0. Those earlier counts are not this file's.
 */
#pragma once

#include "query/perfdata/file.h"

/* All zeros is an empty one. */
struct counter_bases {
	struct map place_by_counter;
	u64_vector values;
};

void counter_bases_deinit(struct counter_bases *bases);

bool may_begin_in_mid_run(const struct perf_file *file);
/* Makes a sample's values count from the file's start. `task` tells inherited copies apart. */
void subtract_bases(struct counter_bases *bases, struct kernel_values *values, uint32_t task,
		    uint64_t period);
