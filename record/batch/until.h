/* When a batch has had enough rounds. */
#pragma once

#include "base/statistics.h"

enum {
	/* With fewer, a spread that is small by chance would end too many batches. */
	UNTIL_ROUNDS_MIN = 10,
	/* So many rounds in a row must be narrow enough, as one may be so by chance. */
	UNTIL_STREAK = 3,
};

/* One command's main total against the first command's. All zeros is before the first round. */
struct narrowing {
	struct quantity totals;
	double half_width; /* of its 95% interval, as a share */
	unsigned streak; /* the last rounds after which it was narrow enough */
};

/* `base` is NaN for a command that is alone: the interval is then that of its mean. */
void narrowing_add(struct narrowing *narrowing, double base, double total, double wanted);
bool narrowing_is_done(const struct narrowing *narrowing);
