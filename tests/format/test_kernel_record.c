/* Records are laid out here as linux/perf_event.h describes them. */
#include "format/kernel_record.h"
#include "tests/support/checks.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define HEADER(type, misc) PAIR(type, misc)
#define TRAILER PAIR(70, 71), 5000, 11, 12, 3
#define TEXT_APP 0x7070612f /* "/app" */

static const struct kernel_layout LAYOUT = {
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
		       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_READ |
		       PERF_SAMPLE_CALLCHAIN,
	.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING,
	.sample_id_all = true,
};

static void decode(const struct kernel_layout *layout, const uint64_t *words, size_t size,
		   struct kernel_record *record)
{
	assert_ok(kernel_record_decode(layout, words, size, record));
	assert_int_equal(kernel_record_time(layout, words, size), 5000);
	assert_int_equal(kernel_record_id(layout, words, size), 11);
	assert_true(record->time_ns == 5000 && record->id == 11 && record->cpu == 3);
}

TEST(a_sample_with_values_and_a_stack)
{
	uint64_t words[] = {
		HEADER(PERF_RECORD_SAMPLE, 2), 0x1234, TRAILER, 2, 900, 100, 11, 200, 13, 2, 5, 6,
	};
	struct kernel_record record;
	decode(&LAYOUT, words, sizeof(words), &record);
	assert_true(record.pid == 70 && record.tid == 71 && record.stream_id == 12);
	assert_true(record.sample.ip == 0x1234 && record.misc == 2);
	assert_true(record.values.count == 2 && record.values.running_ns == 900);
	assert_true(record.values.counters[1].value == 200 && record.values.counters[1].id == 13);
	assert_int_equal(record.sample.callchain_length, 2);
	assert_int_equal(load_u64(record.sample.callchain + 8), 6);
	for (size_t size = 0; size < sizeof(words); size++)
		assert_fails(kernel_record_decode(&LAYOUT, words, size, &record), "malformed");
	words[7] = GROUP_EVENTS_MAX + 1;
	assert_fails(kernel_record_decode(&LAYOUT, words, sizeof(words), &record), "malformed");
}

TEST(fields_before_the_user_stack_are_stepped_over)
{
	struct kernel_layout layout = {
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |
			       PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.user_registers = 0x5,
	};
	uint64_t words[] = {
		HEADER(PERF_RECORD_SAMPLE, 0),
		11,
		5000,
		0xdead,
		3,
		97,
		PAIR(4, 0xff), /* raw */
		1,
		0xa,
		0xb,
		0, /* a branch */
		2,
		21,
		22, /* registers */
		16,
		31,
		32,
		8,
	};
	struct kernel_record record;
	decode(&layout, words, sizeof(words), &record);
	assert_true(record.tid == UNKNOWN_ID && record.sample.period == 97);
	assert_int_equal(load_u64(record.sample.registers + 8), 22);
	assert_true(load_u64(record.sample.stack) == 31 && record.sample.stack_size == 8);
}

TEST(a_map_has_an_inode_or_a_build_id)
{
	uint64_t words[] = {
		HEADER(PERF_RECORD_MMAP2, 0),
		PAIR(80, 81),
		0x1000,
		0x2000,
		0x3000,
		PAIR(4, 0xddccbbaa),
		77,
		0,
		0,
		TEXT_APP,
		TRAILER,
	};
	struct kernel_record record;
	decode(&LAYOUT, words, sizeof(words), &record);
	assert_true(record.type == PERF_RECORD_MMAP && record.pid == 80 && record.map.executable);
	assert_true(record.map.start == 0x1000 && record.map.size == 0x2000);
	assert_true(record.map.offset == 0x3000 && record.map.inode == 77);
	assert_string_equal(record.map.path, "/app");

	words[0] = HEADER(PERF_RECORD_MMAP2, 1 << 14);
	decode(&LAYOUT, words, sizeof(words), &record);
	assert_true(record.map.inode == 77 && record.map.build_id_size == 0);

	words[6] = 0;
	decode(&LAYOUT, words, sizeof(words), &record);
	assert_true(record.map.inode == 0 && record.map.build_id_size == 4);
	assert_memory_equal(record.map.build_id, "\xaa\xbb\xcc\xdd", 4);

	words[9] = UINT64_MAX; /* the path now runs into the trailer */
	assert_fails(kernel_record_decode(&LAYOUT, words, sizeof(words), &record), "malformed");
}

TEST(tasks_losses_throttles_and_exit_values)
{
	struct kernel_record record;
	uint64_t forked[] = { HEADER(PERF_RECORD_FORK, 0), PAIR(80, 70), PAIR(81, 71), 1, TRAILER };
	decode(&LAYOUT, forked, sizeof(forked), &record);
	assert_true(record.pid == 80 && record.tid == 81);
	assert_true(record.parent.pid == 70 && record.parent.tid == 71);

	uint64_t lost[] = { HEADER(PERF_RECORD_LOST, 0), 11, 42, TRAILER };
	decode(&LAYOUT, lost, sizeof(lost), &record);
	assert_int_equal(record.lost, 42);

	uint64_t throttle[] = { HEADER(PERF_RECORD_THROTTLE, 0), 1, 11, 99, TRAILER };
	decode(&LAYOUT, throttle, sizeof(throttle), &record);
	assert_int_equal(record.stream_id, 99);

	uint64_t last[] = { HEADER(PERF_RECORD_READ, 0), PAIR(80, 81), 1, 900, 123, 11, TRAILER };
	decode(&LAYOUT, last, sizeof(last), &record);
	assert_true(record.tid == 81 && record.values.counters[0].value == 123);

	uint64_t unknown[] = { HEADER(999, 0), 1, 2, 3, TRAILER };
	decode(&LAYOUT, unknown, sizeof(unknown), &record);
	assert_true(record.type == 999 && record.tid == 71);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_with_values_and_a_stack),
		cmocka_unit_test(fields_before_the_user_stack_are_stepped_over),
		cmocka_unit_test(a_map_has_an_inode_or_a_build_id),
		cmocka_unit_test(tasks_losses_throttles_and_exit_values),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
