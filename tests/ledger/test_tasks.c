/* Whose counts a reading with no ids holds. */
#include "ledger/transcribe/tasks.h"

#include <setjmp.h>

#include <cmocka.h>

enum {
	CPU = 3,
	PID = 100,
	THREAD = 101,
	OUTSIDER = 200,
};

static const struct counter ticks = { 1, COUNTER_EVENT };
static const struct counter switches = { 2, COUNTER_EVENT, .fires_at_switches = true };
static const struct counter first_cut = { 3, COUNTER_SWITCHES, .fires_at_switches = true };
static const struct counter second_cut = { 4, COUNTER_SWITCHES, .fires_at_switches = true };

static int32_t owner(struct tasks *tasks, const struct counter *counter)
{
	struct reading reading = { .pid = UNKNOWN_ID, .tid = UNKNOWN_ID, .cpu = CPU };
	tasks_identify(tasks, counter, &reading);
	return reading.tid;
}

static void test_an_exit_names_the_cpus_task_until_it_is_switched_out(void **state)
{
	(void)state;
	struct tasks tasks = { 0 };
	tasks_exit(&tasks, CPU, PID, THREAD);
	assert_int_equal(owner(&tasks, &ticks), THREAD);
	assert_int_equal(owner(&tasks, &first_cut), THREAD);
	assert_int_equal(owner(&tasks, &switches), THREAD);
	assert_int_equal(owner(&tasks, &second_cut), THREAD);
	assert_int_equal(owner(&tasks, &first_cut), UNKNOWN_ID);
	assert_int_equal(owner(&tasks, &second_cut), UNKNOWN_ID);

	tasks_exit(&tasks, CPU, PID, THREAD);
	assert_int_equal(owner(&tasks, &first_cut), THREAD);
	assert_int_equal(owner(&tasks, &ticks), UNKNOWN_ID);
	tasks_deinit(&tasks);
}

static void test_an_exit_outside_the_cgroup_names_nobody(void **state)
{
	(void)state;
	struct tasks tasks = { .sees_outsiders = true };
	tasks_count(&tasks, PID);
	tasks_fork(&tasks, THREAD, PID, 0);
	tasks_exit(&tasks, CPU, PID, THREAD);
	assert_int_equal(owner(&tasks, &first_cut), THREAD);
	tasks_exit(&tasks, CPU, OUTSIDER, OUTSIDER);
	assert_int_equal(owner(&tasks, &first_cut), UNKNOWN_ID);
	tasks_deinit(&tasks);
}

static void test_the_table_does_not_grow_with_the_tasks_that_have_ended(void **state)
{
	(void)state;
	struct tasks tasks = { 0 };
	tasks_rename(&tasks, PID, "parent");
	const int32_t first = 1000, end = 100000, each_second = 10;
	for (int32_t tid = first; tid < end; tid++) {
		uint64_t time_ns = (uint64_t)tid * NS_PER_S / each_second;
		tasks_fork(&tasks, tid, PID, time_ns);
		tasks_get(&tasks, tid)->exit_ns = time_ns;
		assert_string_equal(tasks_count(&tasks, MAX(first, tid - each_second))->comm,
				    "parent");
	}
	assert_in_range(tasks.list.count, 1, 3000);
	tasks_deinit(&tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_exit_names_the_cpus_task_until_it_is_switched_out),
		cmocka_unit_test(test_an_exit_outside_the_cgroup_names_nobody),
		cmocka_unit_test(test_the_table_does_not_grow_with_the_tasks_that_have_ended),
	};
	return cmocka_run_group_tests_name("tasks", tests, NULL, NULL);
}
