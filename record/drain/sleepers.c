#include "record/drain/sleepers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "ledger/transcribe/waits.h"

enum {
	READ_AFTER_NS = SHORT_WAIT_NS / 2,
	READING_NS_MAX = 500 * NS_PER_US,
	SWEPT_MAX = 32,
	PAGES_MAX = STACK_COPY_BYTES_MAX / 4096 + 2,
};

struct sleeper {
	int32_t pid, tid;
	uint64_t switched_ns;
	bool is_asleep, needs_stack, is_unread, is_unswept;
};

/* How every record but a sample ends. */
struct trailer {
	int32_t pid, tid;
	uint64_t time_ns, stream_id, cpu, id;
};

void sleepers_deinit(struct sleepers *sleepers)
{
	vector_deinit(&sleepers->threads);
	map_deinit(&sleepers->by_tid);
	vector_deinit(&sleepers->unread);
	vector_deinit(&sleepers->unswept);
}

static void note_switch(struct sleepers *sleepers, int32_t pid, int32_t tid, uint64_t time_ns,
			bool is_asleep, bool has_stack)
{
	uint32_t index =
		*map_insert(&sleepers->by_tid, (uint32_t)tid, 0, (uint32_t)sleepers->threads.count);
	if (index == sleepers->threads.count)
		vector_push(&sleepers->threads, (struct sleeper){ .tid = tid });
	struct sleeper *thread = &sleepers->threads.items[index];
	/* The rings come one after another, not in time order. */
	if (time_ns < thread->switched_ns)
		return;
	thread->pid = pid;
	thread->switched_ns = time_ns;
	thread->is_asleep = is_asleep;
	thread->needs_stack = is_asleep && !has_stack && sleepers->machine;
	if (thread->needs_stack && !thread->is_unread)
		vector_push(&sleepers->unread, index);
	if (!thread->is_unswept)
		vector_push(&sleepers->unswept, index);
	thread->is_unread |= thread->needs_stack;
	thread->is_unswept = true;
}

uint64_t sleepers_scan(struct sleepers *sleepers, const byte_vector *records)
{
	uint64_t time_ns = 0;
	struct perf_event_header header;
	for (size_t at = 0; at < records->count; at += header.size) {
		memcpy(&header, records->items + at, sizeof(header));
		if (header.type != PERF_RECORD_SWITCH && header.type != PERF_RECORD_SWITCH_CPU_WIDE)
			continue;
		struct trailer trailer;
		memcpy(&trailer, records->items + at + header.size - sizeof(trailer),
		       sizeof(trailer));
		time_ns = trailer.time_ns + (uint64_t)sleepers->clock_offset_ns;
		bool leaves = header.misc & PERF_RECORD_MISC_SWITCH_OUT;
		bool was_sampled =
			sleepers->sampled_since_ns && time_ns > sleepers->sampled_since_ns;
		sleepers->switches += leaves;
		if (trailer.tid > 0)
			note_switch(sleepers, trailer.pid, trailer.tid, time_ns,
				    leaves && !(header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT),
				    was_sampled);
	}
	return time_ns;
}

void sleepers_assume(struct sleepers *sleepers, int32_t pid, int32_t tid, uint64_t time_ns)
{
	note_switch(sleepers, pid, tid, time_ns, true, false);
}

void sleepers_end_sampling(struct sleepers *sleepers)
{
	vector_for_each(thread, &sleepers->threads)
		if (thread->is_asleep && thread->switched_ns > sleepers->sampled_since_ns)
			note_switch(sleepers, thread->pid, thread->tid, thread->switched_ns, true,
				    false);
	sleepers->sampled_since_ns = 0;
}

/* The file ends with them, unless the thread runs. A thread of the kernel has zeros. */
static bool read_registers(const struct sleeper *thread, uint64_t *sp, uint64_t *pc)
{
	AUTO_FREE char *text = read_text_file("/proc/%d/task/%d/syscall", thread->pid, thread->tid);
	if (!text)
		return false;
	errno = 0;
	const char *last = strrchr(text, ' ');
	const char *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
	return before && sscanf(before, "%" SCNx64 " %" SCNx64, sp, pc) == 2 && *pc;
}

/* A page at a time, since the stack may end within the copy. */
static ssize_t read_memory(int32_t tid, uint64_t address, void *bytes, size_t size)
{
	struct iovec pages[PAGES_MAX];
	size_t count = 0, page = (size_t)getpagesize();
	for (uint64_t at = address, end = address + size; at < end; count++) {
		pages[count] =
			(struct iovec){ (void *)(uintptr_t)at, MIN(page - at % page, end - at) };
		at += pages[count].iov_len;
	}
	return process_vm_readv(tid, &(struct iovec){ bytes, size }, 1, pages, count, 0);
}

static void read_stack(struct sleepers *sleepers, const struct sleeper *thread, uint64_t id,
		       struct pump *pump)
{
	uint64_t registers[2]; /* the kernel numbers sp before pc */
	AUTO_FREE uint8_t *stack = xmalloc(sleepers->stack_bytes);
	ssize_t size =
		read_registers(thread, &registers[0], &registers[1])
			? read_memory(thread->tid, registers[0], stack, sleepers->stack_bytes)
			: -1;
	if (size < 0) {
		if (errno == EPERM || errno == EACCES || errno == ENOSYS)
			sleepers->refusal = errno;
		return;
	}
	const struct machine *machine = sleepers->machine;
	struct kernel_record record = made_record(PERF_RECORD_SAMPLE, id, monotonic_ns());
	record.misc = PERF_RECORD_MISC_USER;
	record.pid = thread->pid;
	record.tid = thread->tid;
	record.sample = (struct kernel_sample){
		.ip = registers[1],
		.registers = (const uint8_t *)registers,
		.register_mask = register_bit(machine->kernel_numbers[machine->sp]) |
				 register_bit(machine->kernel_numbers[machine->pc]),
		.register_abi = PERF_SAMPLE_REGS_ABI_64,
		.stack = stack,
		.stack_size = (uint64_t)size,
		.asleep_since_ns = thread->switched_ns,
	};
	pump_add_run(pump, run_of_record(&record, 0));
}

void sleepers_read(struct sleepers *sleepers, uint64_t id, struct pump *pump)
{
	uint64_t began_ns = monotonic_ns(), now_ns = began_ns;
	size_t kept = 0;
	vector_for_each(index, &sleepers->unread) {
		struct sleeper *thread = &sleepers->threads.items[*index];
		if (thread->needs_stack && now_ns >= thread->switched_ns + READ_AFTER_NS &&
		    now_ns < began_ns + READING_NS_MAX) {
			read_stack(sleepers, thread, id, pump);
			thread->needs_stack = false;
			now_ns = monotonic_ns();
		}
		thread->is_unread = thread->needs_stack;
		if (thread->is_unread)
			sleepers->unread.items[kept++] = *index;
	}
	sleepers->unread.count = kept;
}

void sleepers_sweep(struct sleepers *sleepers, uint64_t id, struct pump *pump)
{
	u32_vector *unswept = &sleepers->unswept;
	size_t swept = MIN(unswept->count, (size_t)SWEPT_MAX);
	for (size_t i = 0; i < swept; i++) {
		struct sleeper *thread = &sleepers->threads.items[unswept->items[i]];
		thread->is_unswept = false;
		AUTO_FREE char *text =
			read_text_file("/proc/%d/task/%d/schedstat", thread->pid, thread->tid);
		struct kernel_record record = made_record(RECORD_QUEUED, id, monotonic_ns());
		record.tid = thread->tid;
		if (text && sscanf(text, "%*u %" SCNu64, &record.amount) == 1)
			pump_add_run(pump, run_of_record(&record, 0));
	}
	if (swept)
		memmove(unswept->items, unswept->items + swept,
			(unswept->count -= swept) * sizeof(*unswept->items));
}
