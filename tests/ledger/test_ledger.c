/* Single cases of the ledger's rules. test_ledger_model.c has the random runs. */
#include "ledger/account/account.h"
#include "ledger/account/ledger.h"
#include "tests/support/checks.h"

#include <math.h>

enum {
	MS = 1000000,
};

/* A leader with a period of one million, and a member that does not sample. */
struct bench {
	struct event events[2];
	struct description description;
	struct ledger *ledger;
	uint64_t values[2];
	struct reading reading;
	char *seen; /* the readouts since the last check, as text */
};

static void note_readout(void *context, struct readout *readout)
{
	struct bench *bench = context;
	AUTO_FREE char *before = bench->seen;
	bench->seen = xasprintf("%s%s%s %llu %llu", before ?: "", before ? ", " : "",
				gap_cause_name(readout->cause) ?: readout_kind_name(readout->kind),
				(unsigned long long)readout->counts[0],
				(unsigned long long)readout->counts[1]);
}

static void bench_init(struct bench *bench, uint32_t flags)
{
	*bench = (struct bench){
		.events = { { "leader", .period = MS, .flags = flags | EVENT_SAMPLES },
			    { "member" } },
		.description.events = { bench->events, 2 },
		.reading = { .inherited = true, .stream_id = 9, .pid = 7, .tid = 7, .time_ns = 1 },
	};
	bench->reading.values = bench->values;
	bench->ledger = ledger_create(&bench->description, note_readout, bench);
}

static void bench_deinit(struct bench *bench)
{
	ledger_destroy(bench->ledger);
	free(bench->seen);
}

#define BENCH(flags)                                                                               \
	CLEANUP(bench_deinit) struct bench bench;                                                  \
	bench_init(&bench, flags)

static void step(struct bench *bench, void (*call)(struct ledger *, const struct reading *),
		 int64_t leader, int64_t member, const char *expected)
{
	bench->values[0] += (uint64_t)leader;
	bench->values[1] += (uint64_t)member;
	call(bench->ledger, &bench->reading);
	AUTO_FREE char *seen = TAKE(bench->seen);
	if (expected)
		assert_string_equal(seen ?: "", expected);
}

static bool finish(struct bench *bench, int64_t leader, int64_t member, const char *expected)
{
	struct event_total totals[] = {
		{ true, bench->values[0] + (uint64_t)leader },
		{ true, bench->values[1] + (uint64_t)member },
	};
	bool sound = ledger_finish(bench->ledger, &(struct summary){ .totals = { totals, 2 } });
	assert_string_equal(bench->seen ?: "", expected);
	assert_int_equal(totals[0].known, sound);
	return sound;
}

TEST(a_loss_spoils_only_a_delta_that_spans_an_overflow)
{
	BENCH(0);
	ledger_loss(bench.ledger, 0, true);
	step(&bench, ledger_sample, MS, 0, "sample 1000000 0");
	ledger_loss(bench.ledger, 0, true);
	step(&bench, ledger_sample, 2 * MS, 5, "lost 2000000 5");
	step(&bench, ledger_sample, MS, 1, "sample 1000000 1");
	ledger_loss(bench.ledger, 0, false);
	assert_true(finish(&bench, 9 * MS, 4, "lost 9000000 4"));
}

TEST(kernel_time_is_split_from_a_user_only_sample)
{
	BENCH(EVENT_CLOCK | EVENT_USER_ONLY);
	step(&bench, ledger_sample, MS + 200, 3, "sample 1000200 3");
	step(&bench, ledger_sample, 10 * MS, 25, "kernel 9000000 23, sample 1000000 2");
	/* However common the long deltas become. */
	for (int i = 0; i < 40; i++)
		step(&bench, ledger_sample, 4 * MS, 0, "kernel 3000000 0, sample 1000000 0");
	step(&bench, ledger_exit, 5 * MS, 0, "kernel 4000000 0, tail 1000000 0");
}

TEST(a_clock_at_a_frequency_has_a_period_before_its_first_sample)
{
	BENCH(EVENT_CLOCK | EVENT_USER_ONLY | EVENT_FREQUENCY);
	bench.events[0].period = 1000;
	step(&bench, ledger_exit, 5 * MS, 0, "kernel 4000000 0, tail 1000000 0");
}

TEST(a_stall_is_a_gap_but_a_slow_timer_is_not)
{
	BENCH(EVENT_CLOCK);
	step(&bench, ledger_sample, 50 * MS, 0, "stalled 49000000 0, sample 1000000 0");
	for (int i = 0; i < 15; i++)
		step(&bench, ledger_sample, 3 * MS, 0, NULL);
	step(&bench, ledger_sample, 3 * MS, 0, "sample 3000000 0");
	step(&bench, ledger_sample, 30 * MS, 0, "stalled 27000000 0, sample 3000000 0");
}

TEST(the_sample_that_trips_a_throttle_is_sound)
{
	BENCH(0);
	ledger_throttle(bench.ledger, &bench.reading, true);
	step(&bench, ledger_sample, MS, 1, "sample 1000000 1");
	ledger_throttle(bench.ledger, &bench.reading, false);
	step(&bench, ledger_sample, MS, 2, "throttled 1000000 2");
	step(&bench, ledger_sample, MS, 3, "sample 1000000 3");
}

static void stop_for(struct bench *bench, bool by_member, uint64_t span_ns)
{
	if (by_member)
		ledger_pause(bench->ledger, &bench->reading);
	else
		ledger_throttle(bench->ledger, &bench->reading, true);
	bench->reading.time_ns += span_ns;
	ledger_throttle(bench->ledger, &bench->reading, false);
}

TEST(a_group_that_paused_together_keeps_its_samples)
{
	BENCH(0);
	stop_for(&bench, true, MS);
	step(&bench, ledger_sample, MS, 2, "sample 1000000 2");
	ledger_pause(bench.ledger, &bench.reading);
	step(&bench, ledger_exit, 5, 3, "tail 5 3");
}

TEST(a_clock_that_ran_through_a_pause_keeps_one_period_and_its_members)
{
	BENCH(EVENT_CLOCK);
	stop_for(&bench, true, 3 * MS);
	step(&bench, ledger_sample, 4 * MS, 8, "throttled 3000000 0, sample 1000000 8");
}

TEST(only_a_short_stop_has_a_known_coverage)
{
	for (uint64_t span_ms = 2; span_ms <= 4; span_ms += 2) {
		BENCH(0);
		stop_for(&bench, true, span_ms * MS);
		struct event_total totals[2] = { { true, 0, 100 * MS, 100 * MS } };
		totals[1] = totals[0];
		ledger_finish(bench.ledger, &(struct summary){ .totals = { totals, 2 } });
		for (int event = 0; event < 2; event++) {
			double coverage = total_coverage(&totals[event]);
			assert_true(span_ms == 2 ? fabs(coverage - 0.98) < 1e-9 : isnan(coverage));
		}
	}
}

TEST(a_member_that_is_never_restarted_has_an_unknown_coverage)
{
	BENCH(0);
	bench.events[1].flags = EVENT_SAMPLES;
	bench.reading.event = 1;
	ledger_throttle(bench.ledger, &bench.reading, true);
	ledger_forget(bench.ledger, bench.reading.tid, 900 * MS);
	struct event_total totals[2] = { { true, 0, 1000 * MS, 1000 * MS } };
	totals[1] = totals[0];
	ledger_finish(bench.ledger, &(struct summary){ .totals = { totals, 2 } });
	assert_true(total_coverage(&totals[0]) == 1 && isnan(total_coverage(&totals[1])));
}

TEST(readings_out_of_order_are_counted_once)
{
	BENCH(0);
	step(&bench, ledger_sample, MS, 9, "sample 1000000 9");
	step(&bench, ledger_sample, -10, -1, "sample 0 0");
	step(&bench, ledger_exit, 15, 1, "tail 5 0");
	assert_true(finish(&bench, 0, 0, ""));
}

TEST(a_total_below_its_readouts_is_not_believed)
{
	BENCH(0);
	step(&bench, ledger_sample, MS, 9, "sample 1000000 9");
	assert_false(finish(&bench, -1, 2, "tail 0 2"));
}

TEST(coverage_is_running_less_throttled_over_expected)
{
	assert_true(total_coverage(&(struct event_total){ true, 1, 999, 1000, 0 }) == 1);
	assert_true(total_coverage(&(struct event_total){ true, 1, 750, 1000, 250 }) == 0.5);
	assert_true(total_coverage(&(struct event_total){ true, 1, 100, 1000, 250 }) == 0);
	assert_true(isnan(total_coverage(&(struct event_total){ 0 })));
}

TEST(quantiles_are_within_two_percent)
{
	CLEANUP(histogram_deinit) struct histogram even = { 0 }, odd = { 0 };
	for (uint64_t i = 0; i < 10000; i++)
		histogram_add(i % 2 ? &odd : &even, i * i);
	histogram_merge(&even, &odd);
	for (uint64_t percent = 1; percent < 100; percent++) {
		uint64_t exact = percent * percent * 10000;
		assert_in_range(histogram_quantile(&even, (double)percent / 100), exact * 98 / 100,
				exact * 102 / 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loss_spoils_only_a_delta_that_spans_an_overflow),
		cmocka_unit_test(kernel_time_is_split_from_a_user_only_sample),
		cmocka_unit_test(a_clock_at_a_frequency_has_a_period_before_its_first_sample),
		cmocka_unit_test(a_stall_is_a_gap_but_a_slow_timer_is_not),
		cmocka_unit_test(the_sample_that_trips_a_throttle_is_sound),
		cmocka_unit_test(a_group_that_paused_together_keeps_its_samples),
		cmocka_unit_test(a_clock_that_ran_through_a_pause_keeps_one_period_and_its_members),
		cmocka_unit_test(only_a_short_stop_has_a_known_coverage),
		cmocka_unit_test(a_member_that_is_never_restarted_has_an_unknown_coverage),
		cmocka_unit_test(readings_out_of_order_are_counted_once),
		cmocka_unit_test(a_total_below_its_readouts_is_not_believed),
		cmocka_unit_test(coverage_is_running_less_throttled_over_expected),
		cmocka_unit_test(quantiles_are_within_two_percent),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
