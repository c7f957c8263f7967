/* The flags that the commands which read recordings share. */
#pragma once

#include "cli/command.h"
#include "replay/filter.h"

/* All zeros is the defaults. */
struct reader_options {
	string_vector inputs, metrics;
	const char *output;
	const char *time;
	string_vector pids, tids, cpus, comms;
	struct filter filter; /* set by reader_options_finish() */
	struct arena arena;
};

extern const struct flag reader_flags[]; /* -i, -o and the filters */
extern const struct flag reader_metric_flags[]; /* --metric, on the same struct */

void reader_options_deinit(struct reader_options *options);

/*
 * Adds `operands` to the inputs, or leadsamp.data if there are none, and parses the filters.
 * More than `inputs_max` inputs, and an output that is one of the inputs, are refused.
 */
struct error *reader_options_finish(struct reader_options *options, char **operands,
				    size_t inputs_max) MUST_USE;
