/* When two readings of a thread that moves between CPUs can be compared. */
#include "ledger/transcribe/thread_counts.h"

#include <setjmp.h>

#include <cmocka.h>

static uint64_t breaks_after(struct thread_counts *counts, uint32_t cpu, uint64_t enabled_us,
			     uint64_t running_us, enum read_occasion occasion)
{
	const uint64_t value = 0;
	const struct reading reading = { .instance = cpu + 1, .values = &value };
	const struct kernel_values raw = { .enabled_ns = 1000 * enabled_us,
					   .running_ns = 1000 * running_us };
	thread_counts_advance(counts, 1, &(struct thread_reading){ &reading, &raw, 0, occasion });
	return counts->breaks;
}

static void test_a_short_visit_to_another_cpu_that_left_no_record_is_a_break(void **state)
{
	(void)state;
	struct thread_counts counts = { 0 };
	uint64_t breaks = breaks_after(&counts, 0, 100, 100, READ_AT_SWITCH);
	assert_int_equal(breaks_after(&counts, 0, 150, 150, READ_AT_SWITCH), breaks);
	assert_int_equal(breaks_after(&counts, 0, 260, 200, READ_AT_MARKER), breaks + 1);
	thread_counts_deinit(&counts);
}

static void test_one_that_was_read_is_none_though_its_copy_ran_on_for_a_moment(void **state)
{
	(void)state;
	struct thread_counts counts = { 0 };
	uint64_t breaks = breaks_after(&counts, 0, 100, 100, READ_AT_SWITCH);
	assert_int_equal(breaks_after(&counts, 1, 163, 60, READ_AT_SWITCH), breaks);
	assert_int_equal(breaks_after(&counts, 0, 216, 153, READ_AT_MARKER), breaks);
	thread_counts_deinit(&counts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_short_visit_to_another_cpu_that_left_no_record_is_a_break),
		cmocka_unit_test(
			test_one_that_was_read_is_none_though_its_copy_ran_on_for_a_moment),
	};
	return cmocka_run_group_tests_name("thread counts", tests, NULL, NULL);
}
