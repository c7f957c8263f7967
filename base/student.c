#include "base/student.h"

#include <math.h>

enum {
	TERMS_MAX = 1000,
	HALVINGS = 44,
};

/*
 * The continued fraction of the incomplete beta function, 1 / (1 + d1 / (1 + d2 / ...)), by the
 * recurrence of its convergents. It converges quickly for x below (a + 1) / (a + b + 2).
 */
static double beta_fraction(double a, double b, double x)
{
	/* The latest denominator is kept at 1, so that nothing overflows. */
	double value = 1, older_numerator = 0, older_denominator = 1;
	for (int term = 1; term < TERMS_MAX; term++) {
		double m = term >> 1;
		double d = x * (term & 1 ? -(a + m) * (a + b + m) : m * (b - m)) /
			   ((a + term - 1) * (a + term));
		double rescale = 1 / (1 + d * older_denominator);
		double next = (value + d * older_numerator) * rescale;
		if (fabs(next - value) < 1e-14 * fabs(next))
			return next;
		older_numerator = value * rescale;
		older_denominator = rescale;
		value = next;
	}
	return value;
}

double student_tails(double t, double freedom)
{
	/* They are the regularised incomplete beta function at x, which libm lacks. */
	double a = freedom / 2, b = 0.5;
	double x = freedom / (freedom + t * t), rest = t * t / (freedom + t * t);
	double front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest));
	if (x < (a + 1) / (a + b + 2))
		return front * beta_fraction(a, b, x) / a;
	return 1 - front * beta_fraction(b, a, rest) / b;
}

double student_critical(double chance, double freedom)
{
	/* No tails are heavier than those with one degree of freedom, which are under 1 / t. */
	double low = 1e-6, high = 1 / chance;
	for (int i = 0; i < HALVINGS; i++) {
		double middle = sqrt(low * high);
		*(student_tails(middle, freedom) > chance ? &low : &high) = middle;
	}
	return high;
}
