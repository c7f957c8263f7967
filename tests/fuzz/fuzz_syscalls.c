/* Steps of five bytes: what happens, to which task, a call's number, an argument and a result. */
#include "ledger/transcribe/syscalls.h"
#include "tests/fuzz/target.h"

enum {
	/* Above any real id, so that nothing is found in /proc. */
	FIRST_TASK = 1 << 30,
	TASKS = 8,
	RAW_WORDS = 2 + SYSCALL_ARGUMENTS,
};

static void check_call(void *plan, const struct call *call)
{
	for (size_t i = 0; i < call->values.count; i++)
		if (call->values.items[i].field ==
		    ((struct syscall_plan *)plan)->fields[SYSCALL_FIELD_PATH])
			REQUIRE(call->values.items[i].value.type != VALUE_NUMBER);
}

static void take_step(struct syscalls *syscalls, struct cursor *input, uint64_t time_ns)
{
	static const uint32_t types[] = { PERF_RECORD_FORK, PERF_RECORD_EXIT, PERF_RECORD_COMM,
					  PERF_RECORD_LOST };
	uint8_t what = cursor_u8(input), task = cursor_u8(input);
	uint64_t raw[RAW_WORDS] = { 0, cursor_u8(input) + (what & 0x80) * 2U };
	uint8_t argument = cursor_u8(input), result = cursor_u8(input);
	struct kernel_record record = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_COMM_EXEC, time_ns,
					.pid = FIRST_TASK + task % TASKS / 2 * 2,
					.tid = FIRST_TASK + task % TASKS };
	if (what % 8 >= 4) {
		record.type = types[what % 4];
		record.parent.pid = record.parent.tid = FIRST_TASK + argument % TASKS;
		syscalls_follow(syscalls, &record);
		return;
	}
	raw[2] = (uint64_t)(int8_t)(what % 2 ? result : argument);
	raw[3] = raw[4] = result;
	record.sample =
		(struct kernel_sample){ .raw = (const uint8_t *)raw, .raw_size = sizeof(raw) };
	struct call_boundary boundary = syscalls_read_boundary(syscalls, !(what % 2), &record);
	REQUIRE(boundary.values.count <= SYSCALL_FIELDS);
	syscalls_take_call(syscalls, &(struct call){ .values = boundary.values });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct syscall_plan plan = { .takes_all = true,
					    .tracks_descriptors = true,
					    .fields = { 0, 1, 2, 3, 4 },
					    .number_offset = 8,
					    .arguments_offset = 16,
					    .result_offset = 16,
					    .streams = { "in", "out..." } };
	if (!*plan.table->name)
		syscall_table_fill(machine_named("x86_64"), plan.table);
	CLEANUP(syscalls_deinit) struct syscalls syscalls = { &plan, { 0, check_call, &plan } };
	struct cursor input = cursor_over(data, size);
	for (uint64_t time_ns = 1; cursor_left(&input); time_ns++)
		take_step(&syscalls, &input, time_ns);
	syscalls_release(&syscalls, 0, true);
	return 0;
}
