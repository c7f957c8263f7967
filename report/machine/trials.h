/* Records known work as a user would, and judges the counts. */
#pragma once

#include "query/replay/replay.h"
#include "report/machine/abilities.h"
#include "report/machine/known_work.h"

enum trial_verdict {
	TRIAL_TRUE,
	TRIAL_NOT_TRIED, /* the machine lacks what it needs */
	TRIAL_MARKED, /* the counts fell short, and the recording says so */
	TRIAL_FALSE,
	TRIAL_FAILED, /* there is no recording, though nothing is lacking */
};

struct trial_result {
	const char *name, *events;
	enum trial_verdict verdict;
	uint64_t known, counted; /* of the event that was judged last; `known` is 0 if none was */
	const char *detail; /* NULL if it is true */
};

typedef VECTOR(struct trial_result) trial_results;

/* Adds one result for each trial. Their text lives in `arena`. */
void run_trials(struct arena *arena, const struct ability *abilities, trial_results *results);
void run_set_trials(struct arena *arena, const struct ability *abilities, trial_results *results);

struct error *record_metric_set(const char *set, enum known_work work, uint64_t amount,
				struct replay **replay) MUST_USE;
