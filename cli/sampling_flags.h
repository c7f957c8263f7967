/* The flags that say how to sample, for each command that records. */
#pragma once

#include "cli/command.h"
#include "record/recorder/recorder.h"

struct sampling_options {
	struct record_options record;
	bool stacks, quiet;
	const char *call_graph;
};

extern const struct flag sampling_flags[];

void sampling_options_deinit(struct sampling_options *options);
/* After parse_flags(): completes `options->record`. */
struct error *sampling_options_settle(struct sampling_options *options) MUST_USE;
