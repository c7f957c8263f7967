#include "record/batch/until.h"

#include "base/student.h"

void narrowing_add(struct narrowing *narrowing, double base, double total, double wanted)
{
	quantity_add(&narrowing->totals, isnan(base) ? NULL : &(struct measurement){ base },
		     &(struct measurement){ total });
	const struct series *own = &narrowing->totals.sides[1];
	size_t rounds = (size_t)own->added;
	if (rounds < 2) {
		narrowing->half_width = NAN;
	} else if (isnan(base)) {
		narrowing->half_width =
			series_relative_error(own) * student_critical(0.05, own->added - 1);
	} else {
		struct test test = test_of(&narrowing->totals,
					   &(struct design){ { rounds, rounds }, true, { 1, 1 } });
		struct contrast contrast = contrast_tested(&test);
		narrowing->half_width = (contrast.high - contrast.low) / 2;
	}
	narrowing->streak = narrowing->half_width <= wanted ? narrowing->streak + 1 : 0;
}

bool narrowing_is_done(const struct narrowing *narrowing)
{
	return narrowing->totals.sides[1].added >= UNTIL_ROUNDS_MIN &&
	       narrowing->streak >= UNTIL_STREAK;
}
