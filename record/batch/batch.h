/* Records several shell commands many times each, interleaved, as FOLDER/1/001.data and so on. */
#pragma once

#include "record/batch/until.h"
#include "record/recorder/recorder.h"

enum {
	BATCH_RUNS_MAX = 100000,
};

struct batch {
	const struct record_options *record; /* its command and output are ignored */
	char **commands;
	size_t command_count;
	const char *folder;
	const char *prepare; /* runs before each run, unmeasured; or NULL */
	uint64_t runs, warmups; /* of each command */
	double until; /* if above 0, it ends once each interval reaches no further than this share
		       */
	/* Either may be NULL. `notice` is called in the process that records the first run. */
	void (*notice)(const char *text);
	void (*advance)(void *context, uint64_t done, uint64_t total);
	void *context;
};

struct command_totals {
	struct series main, wall_ns;
	double latest; /* of `main` */
	struct narrowing narrowing;
};

/* All zeros is an empty one. The caller frees `arena`. */
struct batch_outcome {
	struct event event; /* the main one: its name, unit and scale */
	struct command_totals *commands;
	struct arena arena;
	uint64_t recorded; /* of all commands */
	uint64_t rounds; /* in which every command was recorded */
	int status; /* as a shell gives it, if a command or a signal stopped the batch */
};

/*
 * An error says what stopped the batch; the finished runs are kept. It takes over the signals and
 * the children of this process, which must have one thread.
 */
struct error *batch_run(const struct batch *batch, struct batch_outcome *outcome) MUST_USE;
