/* The table of processes, over a long run. */
#include "format/schema.h"
#include "ledger/transcribe/processes.h"
#include "ledger/transcribe/tasks.h"
#include "tests/support/checks.h"

enum {
	PARENT = 100,
	FIRST = 1000,
	END = 20000,
};

static void feed(struct process_table *table, uint32_t type, int32_t pid, uint64_t time_ns)
{
	struct kernel_record record = { .type = type, .time_ns = time_ns, .pid = pid, .tid = pid };
	record.parent.pid = 1;
	process_table_feed(table, &record);
}

TEST(the_table_keeps_the_living_and_forgets_the_long_dead)
{
	struct description description = { .producer = "",
					   .command = "",
					   .target = "",
					   .host = "",
					   .kernel = "",
					   .architecture = "",
					   .cpu_model = "" };
	struct field_spec field = ppid_field;
	description.fields.items = &field;
	description.fields.count = 1;
	AUTO_DESTROY(writer) *writer = NULL;
	assert_null(writer_create(WRITE_TO(-1), &description, &writer));
	CLEANUP(process_table_deinit) struct process_table table;
	process_table_init(&table, &description, writer);
	feed(&table, PERF_RECORD_FORK, PARENT, 1);
	for (int32_t pid = FIRST; pid < END; pid++) {
		uint64_t time_ns = (uint64_t)pid * NS_PER_S;
		feed(&table, PERF_RECORD_FORK, pid, time_ns);
		feed(&table, PERF_RECORD_EXIT, pid - 1, time_ns);
		process_table_flush(&table, time_ns, false);
		assert_int_equal(process_table_id(&table, pid), pid - FIRST + 2);
	}
	assert_int_equal(process_table_id(&table, PARENT), 1);
	assert_in_range(table.entries.count, 1, 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_keeps_the_living_and_forgets_the_long_dead),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
