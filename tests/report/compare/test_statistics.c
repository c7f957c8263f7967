/* How often the paired interval holds the truth, over seeded batches with each kind of noise. */
#include "record/batch/until.h"
#include "report/compare/comparison.h"
#include "tests/support/checks.h"

enum {
	BATCHES = 1000,
	ROUNDS = 10,
	ROUNDS_MAX = 200,
};

enum noise {
	STEADY,
	DRIFTING,
	BIMODAL,
	ONE_OUTLIER,
	NOISES,
};

static double uniform(uint64_t *seed)
{
	return ((double)(random_bits(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));
	return radius * cos(2 * M_PI * uniform(seed));
}

/* `turn` counts the runs of both commands. The machine drifts by 1.7 times every ten rounds. */
static double run_of(enum noise noise, unsigned turn, unsigned odd_turn, uint64_t *seed)
{
	double total = 1e9 * (1 + (noise == DRIFTING ? 0.01 : 0.03) * normal(seed));
	double phase = fabs(fmod(turn / (2.0 * ROUNDS) + 1, 2) - 1);
	return noise == DRIFTING			  ? total * (1 + 0.7 * phase)
	       : noise == BIMODAL && uniform(seed) < 0.3  ? total * 1.2
	       : noise == ONE_OUTLIER && turn == odd_turn ? total * 3
							  : total;
}

/* With `until` 0, of ten rounds. */
static struct contrast batch_of(enum noise noise, double change, double until, uint64_t *seed)
{
	struct narrowing narrowing = { 0 };
	unsigned odd_turn = random_below(seed, 2UL * ROUNDS), rounds = 0;
	while (until > 0 ? rounds < ROUNDS_MAX && !narrowing_is_done(&narrowing)
			 : rounds < ROUNDS) {
		unsigned first = random_below(seed, 2);
		double base = run_of(noise, 2 * rounds + first, odd_turn, seed);
		double new = run_of(noise, 2 * rounds++ + !first, odd_turn, seed);
		narrowing_add(&narrowing, base, (1 + change) * new, until);
	}
	struct test test =
		test_of(&narrowing.totals, &(struct design){ { rounds, rounds }, true, { 1, 1 } });
	struct contrast contrast = contrast_tested(&test);
	correct_family(
		&(contrast_family){ .items = (struct contrast *[]){ &contrast }, .count = 1 });
	return contrast;
}

static void check_rates(double until)
{
	for (enum noise noise = STEADY; noise < NOISES; noise++) {
		uint64_t seed = noise;
		unsigned trips = 0, holds = 0;
		for (int batch = 0; batch < BATCHES; batch++) {
			struct contrast same = batch_of(noise, 0, until, &seed);
			struct contrast more = batch_of(noise, 0.1, until, &seed);
			trips += judge_total(&same, 0) == GATE_FAILED;
			holds += more.low <= 0.1 && 0.1 <= more.high;
		}
		print_message("noise %d: %u false trips, %u intervals hold\n", noise, trips, holds);
		assert_in_range(trips, 0, BATCHES / 20);
		assert_in_range(holds, 920, noise == ONE_OUTLIER ? BATCHES : 975);
	}
}

TEST(ten_rounds_keep_their_level)
{
	check_rates(0);
}

TEST(stopping_when_it_is_narrow_keeps_it_too)
{
	check_rates(0.02);
}

TEST(a_twentieth_more_is_found_under_drift)
{
	uint64_t seed = 1;
	unsigned found = 0;
	for (int batch = 0; batch < BATCHES; batch++)
		found += batch_of(DRIFTING, 0.05, 0, &seed).verdict == VERDICT_MORE;
	print_message("found in %u\n", found);
	assert_in_range(found, 900, BATCHES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ten_rounds_keep_their_level),
		cmocka_unit_test(stopping_when_it_is_narrow_keeps_it_too),
		cmocka_unit_test(a_twentieth_more_is_found_under_drift),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
