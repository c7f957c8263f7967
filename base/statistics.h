/* The paired test and Welch's, the interval of a ratio, Holm's correction, and the power of a set
 * of runs. */
#pragma once

#include "base/series.h"
#include "base/vector.h"

enum {
	MORE_RUNS_MAX = 1000,
};

enum verdict {
	VERDICT_UNCLEAR,
	VERDICT_MORE,
	VERDICT_LESS,
};

const char *verdict_name(enum verdict verdict);

/* One quantity on both sides. What is unknown is NaN. */
struct contrast {
	double base, new; /* means over the runs */
	double change; /* new / base - 1 */
	double low, high; /* of `change`, at 95%; `high` is infinite if the base may be 0 */
	double p; /* after Holm's correction */
	enum verdict verdict;
};

/* What one run had of a quantity. */
struct measurement {
	double value, sampling_variance;
};

/* One quantity over the base's runs and the new ones. All zeros is an empty one. */
struct quantity {
	struct series sides[2]; /* a run that is never added counts 0 */
	double sampling_variances[2]; /* summed over the runs */
	struct series log_ratios; /* of the rounds in which both sides had some */
};

/* Either is NULL for a run without any. They count as a pair, should the test be paired. */
void quantity_add(struct quantity *quantity, const struct measurement *base,
		  const struct measurement *new);

/* How the runs were made. */
struct design {
	size_t runs[2];
	bool paired; /* each round has one run of each */
	double resolutions[2]; /* no run is surer than this, or than its sampling error */
};

struct side {
	double runs, mean;
	double variance; /* of one run; above 0 */
};

struct test {
	struct side base, new;
	bool paired;
	struct side log_ratio; /* if paired */
};

/* Welch's, unless the runs are paired and every one had some. */
struct test test_of(const struct quantity *quantity, const struct design *design);

/* Only the means and the change: no test. */
struct contrast contrast_untested(const struct test *test);
/* With the interval and `p`, if each side has two runs. correct_family() gives the verdict. */
struct contrast contrast_tested(const struct test *test);

typedef VECTOR(struct contrast *) contrast_family;

/* Corrects each `p` for the number of tests, and sets the verdicts. It reorders the family. */
void correct_family(contrast_family *family);

/* The smallest change that would get a verdict four times in five, as one of `tests`. */
double detectable_change(const struct test *test, size_t tests);
/* How many more runs a side would make the present change that; 0 if over MORE_RUNS_MAX. */
size_t runs_to_settle(const struct test *test, size_t tests);
