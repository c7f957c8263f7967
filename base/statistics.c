#include "base/statistics.h"

#include "base/arithmetic.h"
#include "base/student.h"

#include <math.h>

static const double SIGNIFICANCE = 0.05;
static const double POWER = 0.8;
static const double ROUNDING = 1e-14;
/* The critical t at that significance lies between these, whatever the degrees of freedom. */
static const double CRITICAL_MIN = 1.95, CRITICAL_MAX = 12.71;
static const int GUESSES_MAX = 100;

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_UNCLEAR] = "unclear",
		[VERDICT_MORE] = "more",
		[VERDICT_LESS] = "less",
	};
	return names[verdict];
}

void quantity_add(struct quantity *quantity, const struct measurement *base,
		  const struct measurement *new)
{
	const struct measurement *sides[] = { base, new };
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		if (!sides[i])
			continue;
		series_add(&quantity->sides[i], sides[i]->value);
		quantity->sampling_variances[i] += sides[i]->sampling_variance;
	}
	if (base && new && base->value > 0 && new->value > 0)
		series_add(&quantity->log_ratios, log(new->value / base->value));
}

struct test test_of(const struct quantity *quantity, const struct design *design)
{
	struct side sides[2];
	double least_log_variance = 0;
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const struct series *series = &quantity->sides[i];
		double runs = (double)design->runs[i], present = series->added / runs;
		double squares = series->squares +
				 series->mean * series->mean * series->added * (1 - present);
		double floor = fmax(quantity->sampling_variances[i] / runs,
				    pow(design->resolutions[i], 2));
		sides[i] = (struct side){ runs, series->mean * present,
					  runs > 1 ? fmax(squares / (runs - 1), floor) : floor };
		least_log_variance += floor / pow(sides[i].mean, 2);
	}
	const struct series *logs = &quantity->log_ratios;
	return (struct test){ sides[0],
			      sides[1],
			      design->paired && logs->added == sides[0].runs,
			      { logs->added, logs->mean,
				fmax(series_variance(logs), least_log_variance) } };
}

static double mean_variance(struct side side)
{
	return side.variance / side.runs;
}

static double standard_error(struct side base, struct side new)
{
	return sqrt(mean_variance(base) + mean_variance(new));
}

/* Welch and Satterthwaite's degrees of freedom for new - ratio * base. */
static double freedom_at(struct side base, struct side new, double ratio)
{
	double a = ratio * ratio * mean_variance(base), b = mean_variance(new);
	return (a + b) * (a + b) / (a * a / (base.runs - 1) + b * b / (new.runs - 1));
}

/* Fieller's bound: the ratio at which new - ratio * base is `t` standard errors above 0. */
static double ratio_at(struct side base, struct side new, double t)
{
	double excess = new.mean *new.mean - t *t *mean_variance(new);
	if (excess <= 0)
		return 0;
	double spread = excess * mean_variance(base) + base.mean * base.mean * mean_variance(new);
	return excess / (base.mean * new.mean + t *sqrt(spread));
}

struct guess {
	double t;
	double margin; /* above 0 where the test does not reject the ratio at `t` */
};

static struct guess guess_at(struct side base, struct side new, double t)
{
	double freedom = freedom_at(base, new, ratio_at(base, new, t));
	return (struct guess){ t, log(student_tails(t, freedom) / SIGNIFICANCE) };
}

/*
 * The lowest ratio that Welch's test does not reject. The critical t depends on that ratio. Every
 * row needs two, so it is found by false position (Illinois), in far fewer steps than halving.
 */
static double lowest_ratio(struct side base, struct side new)
{
	if (ratio_at(base, new, CRITICAL_MIN) == 0)
		return 0;
	struct guess latest = guess_at(base, new, CRITICAL_MIN);
	struct guess opposite = guess_at(base, new, CRITICAL_MAX);
	for (int step = 0; step < GUESSES_MAX && fabs(latest.margin) > 1e-10; step++) {
		double share = latest.margin / (latest.margin - opposite.margin);
		struct guess next = guess_at(base, new, latest.t + share * (opposite.t - latest.t));
		if ((next.margin > 0) == (latest.margin > 0))
			opposite.margin /= 2;
		else
			opposite = latest;
		latest = next;
	}
	return ratio_at(base, new, latest.t);
}

struct contrast contrast_untested(const struct test *test)
{
	double base = test->base.mean, new = test->new.mean;
	/* Running means of the same sum may differ in their last bits. */
	if (fabs(new - base) < ROUNDING * fabs(base))
		new = base;
	double change = base > 0 ? new / base - 1 : NAN;
	return (struct contrast){ base, new, change, NAN, NAN, NAN };
}

static bool can_be_tested(const struct test *test)
{
	return test->base.runs > 1 && test->new.runs > 1;
}

/* Drift multiplies both runs of a round alike, so it drops out of the logarithm of their ratio. */
static void test_rounds(struct side logs, struct contrast *contrast)
{
	static _Thread_local double known_runs, critical;
	if (logs.runs != known_runs)
		critical = student_critical(SIGNIFICANCE, (known_runs = logs.runs) - 1);
	double error = sqrt(mean_variance(logs));
	double low = expm1(logs.mean - critical * error),
	       high = expm1(logs.mean + critical * error);
	/* The ratio of the means weighs long runs more, and may lie outside. */
	contrast->low = fmin(low, contrast->change);
	contrast->high = fmax(high, contrast->change);
	contrast->p = logs.mean * contrast->change > 0
			      ? student_tails(logs.mean / error, logs.runs - 1)
			      : 1;
}

struct contrast contrast_tested(const struct test *test)
{
	struct contrast contrast = contrast_untested(test);
	struct side base = test->base, new = test->new;
	if (!can_be_tested(test))
		return contrast;
	if (test->paired) {
		test_rounds(test->log_ratio, &contrast);
		return contrast;
	}
	contrast.p = student_tails((new.mean - base.mean) / standard_error(base, new),
				   freedom_at(base, new, 1));
	if (base.mean > 0 && new.mean >= 0) {
		double inverse = lowest_ratio(new, base);
		contrast.low = lowest_ratio(base, new) - 1;
		contrast.high = inverse > 0 ? 1 / inverse - 1 : INFINITY;
	}
	return contrast;
}

static int compare_p(const void *left, const void *right)
{
	const struct contrast *const *a = left, *const *b = right;
	return COMPARE((*a)->p, (*b)->p);
}

void correct_family(contrast_family *family)
{
	size_t tests = 0;
	vector_for_each(member, family)
		if (!isnan((*member)->p))
			family->items[tests++] = *member;
	family->count = tests;
	vector_sort(family, compare_p);
	double highest = 0;
	for (size_t rank = 0; rank < tests; rank++) {
		struct contrast *contrast = family->items[rank];
		contrast->p = highest =
			fmin(fmax(highest, contrast->p * (double)(tests - rank)), 1);
		contrast->verdict = contrast->p >= SIGNIFICANCE	     ? VERDICT_UNCLEAR
				    : contrast->new > contrast->base ? VERDICT_MORE
								     : VERDICT_LESS;
	}
}

/* In counts, or if it is paired, in the logarithm of the ratio. */
static double detectable_step(const struct test *test, size_t tests)
{
	double freedom =
		test->paired ? test->log_ratio.runs - 1 : freedom_at(test->base, test->new, 1);
	double error = test->paired ? sqrt(mean_variance(test->log_ratio))
				    : standard_error(test->base, test->new);
	return error * (student_critical(SIGNIFICANCE / (double)tests, freedom) +
			student_critical(2 * (1 - POWER), freedom));
}

double detectable_change(const struct test *test, size_t tests)
{
	if (!can_be_tested(test) || test->base.mean <= 0)
		return NAN;
	double step = detectable_step(test, tests);
	return test->paired ? expm1(step) : step / test->base.mean;
}

size_t runs_to_settle(const struct test *test, size_t tests)
{
	double seen = fabs(test->paired ? test->log_ratio.mean : test->new.mean - test->base.mean);
	for (size_t more = 1; can_be_tested(test) && more <= MORE_RUNS_MAX; more += 1 + more / 10) {
		struct test longer = *test;
		longer.base.runs += (double)more;
		longer.new.runs += (double)more;
		longer.log_ratio.runs += (double)more;
		if (detectable_step(&longer, tests) <= seen)
			return more;
	}
	return 0;
}
