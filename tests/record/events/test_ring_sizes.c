/* Default rings pin the same memory whatever the size of a page. */
#include "record/session/open_events.h"
#include "record/session/ring_sizes.h"
#include "tests/support/checks.h"

#include <unistd.h>

static int page_bytes;

/* Stands in for the C library's. */
int getpagesize(void)
{
	return page_bytes;
}

static uint64_t ring_bytes(size_t cpus, enum attach_mode attach_mode, enum call_graph call_graph)
{
	struct target target = { .cpus.count = cpus };
	struct plan plan = { .target = &target,
			     .attach_mode = attach_mode,
			     .call_graph = call_graph };
	return open_events_sample_pages(&(struct open_events){ .open_context.plan = &plan }) *
	       (uint64_t)page_bytes;
}

TEST(default_sizes_are_in_bytes)
{
	for (page_bytes = 4096; page_bytes <= 65536; page_bytes *= 4) {
		assert_int_equal(ring_bytes(2, ATTACH_INHERITED, CALL_GRAPH_NONE), 2 << 20);
		assert_int_equal(ring_bytes(144, ATTACH_INHERITED, CALL_GRAPH_NONE), 512 << 10);
		assert_int_equal(ring_bytes(144, ATTACH_INHERITED, CALL_GRAPH_DWARF), 4 << 20);
		assert_int_equal(ring_bytes(144, ATTACH_PER_THREAD, CALL_GRAPH_NONE), 128 << 10);
	}
}

TEST(a_ring_holds_30_ms_of_dense_samples)
{
	struct target target = { .cpus.count = 1 };
	struct plan plan = { .target = &target, .call_graph = CALL_GRAPH_JOINED };
	assert_null(event_list_parse(&plan.list, "task-clock"));
	assert_null(event_list_set_periods(&plan.list, NULL, NULL));
	assert_int_equal(dense_ring_bytes(&plan), 16 << 20);
	assert_int_equal(stack_copy_bytes_max(&plan, 256 << 10), STACK_COPY_BYTES_ENOUGH);
	plan.list.events.items->attr.sample_period = 0;
	assert_null(event_list_set_periods(&plan.list, "20us", NULL));
	assert_int_equal(dense_ring_bytes(&plan), 32 << 20);
	assert_in_range(stack_copy_bytes_max(&plan, 32 << 20), 16 << 10, (32 << 20) / 1500);
	assert_in_range(stack_copy_bytes_max(&plan, 2 << 20), 512, (2 << 20) / 1500);
	event_list_deinit(&plan.list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(default_sizes_are_in_bytes),
		cmocka_unit_test(a_ring_holds_30_ms_of_dense_samples),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
