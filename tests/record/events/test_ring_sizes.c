/* Default rings pin the same memory whatever the size of a page. */
#include "record/session/open_events.h"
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

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(default_sizes_are_in_bytes) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
