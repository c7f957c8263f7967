/* Selects whole readouts. All zeros selects every one. */
#pragma once

#include "base/id_list.h"
#include "format/block.h"

struct filter {
	uint64_t from_ns, to_ns; /* from the recording's start, half-open; `to_ns` 0 is its end */
	id_ranges pids, tids, cpus;
	string_vector comms; /* the text is not owned */
};

void filter_deinit(struct filter *filter);
/* NULL is no filter. */
bool filter_is_active(const struct filter *filter);
/* A readout with no task, or no CPU, fails a filter on that. */
bool filter_accepts_origin(const struct filter *filter, const struct origin *origin);
bool filter_accepts_time(const struct filter *filter, uint64_t elapsed_ns);
/* Drops the rows that it does not select. */
void filter_block(const struct filter *filter, uint64_t start_ns, struct block *block);
