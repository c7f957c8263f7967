/* Whether one recording can be trusted, and what to change. */
#pragma once

#include "query/profile.h"
#include "report/check/activity.h"

#include <math.h>

enum {
	/* Of a leader's count. Beyond it, the recording fails the check. */
	MISSING_PERCENT_MAX = 5,
	ONE_FUNCTION_PERCENT = 80,
};

/* Of an event that samples, in its own counts. */
struct periods {
	uint32_t event;
	uint64_t asked; /* 0 if unknown */
	bool in_hz;
	uint64_t median, percentile_99, longest; /* 0 with no samples */
};

struct unnamed_code {
	const char *object;
	uint64_t count; /* of the first event */
};

struct checkup {
	struct profile profile; /* it holds the ledger, the findings and all text */
	VECTOR(struct periods) periods;
	VECTOR(struct unnamed_code) unnamed; /* the largest first */
	const char *remedies[FINDING_KINDS]; /* the command to try, or NULL */
	struct activity activity;
	bool may_keep_step; /* a period was typed, and nearly all its samples met one function */
	uint32_t worst_event;
	/* The share of its count that was lost, throttled or not covered; NaN if large but unknown.
	 */
	double missing;
};

struct checkup_request {
	const string_vector *paths; /* one */
	const struct filter *filter;
	size_t columns; /* that the strips should fit; 0 for no limit */
	bool with_activity;
};

/* `checkup` is all zeros, and needs checkup_deinit() even after an error. */
struct error *checkup_build(const struct checkup_request *request, struct checkup *checkup)
	MUST_USE;
void checkup_deinit(struct checkup *checkup);

static inline bool checkup_fails(const struct checkup *checkup)
{
	return isnan(checkup->missing) || checkup->missing * 100 > MISSING_PERCENT_MAX;
}
