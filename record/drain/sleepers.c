#include "record/drain/sleepers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "ledger/transcribe/waits.h"
#include "record/kernel/proc.h"

enum {
	/* Of the waits that are younger, only one is read in each round. */
	READ_AFTER_NS = SHORT_WAIT_NS / 3,
	READING_NS_MAX = 500 * NS_PER_US,
	/* Where not all can be read, a thread that was read since then waits its turn. */
	LATELY_NS = 200 * NS_PER_MS,
	SWEPT_MAX = 32,
	MUTEXES_READ_MAX = 32,
	STATES_READ_MAX = 6,
	PAGES_MAX = STACK_COPY_BYTES_MAX / 4096 + 2,
};

struct sleeper {
	int32_t pid, tid;
	uint64_t switched_ns, read_ns;
	uint64_t mutex; /* the address of the one that it is known to sleep on, or 0 */
	bool is_asleep, needs_reading, needs_stack;
	bool is_unread, is_unswept, is_on_mutex; /* it is in that list */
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
	vector_deinit(&sleepers->vacant);
	vector_deinit(&sleepers->on_mutexes);
	inner_ids_deinit(&sleepers->inner_ids);
	map_deinit(&sleepers->mutexes_read);
}

/* Its place stays in the lists until they come to it, and may have another thread by then. */
static void forget(struct sleepers *sleepers, int32_t tid)
{
	const uint32_t *index = map_find(&sleepers->by_tid, (uint32_t)tid, 0);
	if (!index)
		return;
	struct sleeper *thread = &sleepers->threads.items[*index];
	*thread = (struct sleeper){ .is_unread = thread->is_unread,
				    .is_unswept = thread->is_unswept,
				    .is_on_mutex = thread->is_on_mutex };
	vector_push(&sleepers->vacant, *index);
	map_remove(&sleepers->by_tid, (uint32_t)tid, 0);
}

static void note_switch(struct sleepers *sleepers, int32_t pid, int32_t tid, uint64_t time_ns,
			bool is_asleep, bool has_stack)
{
	if (!sleepers->vacant.count) {
		vector_push(&sleepers->vacant, (uint32_t)sleepers->threads.count);
		vector_push(&sleepers->threads, (struct sleeper){ 0 });
	}
	uint32_t vacant = *vector_last(&sleepers->vacant);
	uint32_t index = *map_insert(&sleepers->by_tid, (uint32_t)tid, 0, vacant);
	sleepers->vacant.count -= index == vacant;
	struct sleeper *thread = &sleepers->threads.items[index];
	/* The rings come one after another, not in time order. */
	if (time_ns < thread->switched_ns)
		return;
	thread->pid = pid;
	thread->tid = tid;
	thread->mutex = 0;
	thread->switched_ns = time_ns;
	thread->is_asleep = is_asleep;
	thread->needs_reading = is_asleep && sleepers->machine;
	thread->needs_stack = thread->needs_reading && !has_stack;
	if (thread->needs_reading && !thread->is_unread)
		vector_push(&sleepers->unread, index);
	if (!thread->is_unswept)
		vector_push(&sleepers->unswept, index);
	thread->is_unread |= thread->needs_reading;
	thread->is_unswept = true;
}

uint64_t sleepers_scan(struct sleepers *sleepers, const byte_vector *records)
{
	uint64_t time_ns = 0;
	struct perf_event_header header;
	for (size_t at = 0; at < records->count; at += header.size) {
		memcpy(&header, records->items + at, sizeof(header));
		if (header.type != PERF_RECORD_SWITCH &&
		    header.type != PERF_RECORD_SWITCH_CPU_WIDE && header.type != PERF_RECORD_EXIT)
			continue;
		struct trailer trailer;
		memcpy(&trailer, records->items + at + header.size - sizeof(trailer),
		       sizeof(trailer));
		if (header.type == PERF_RECORD_EXIT) {
			forget(sleepers, trailer.tid);
			continue;
		}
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

static struct kernel_record record_about(const struct sleeper *thread, uint32_t type, uint64_t id)
{
	struct kernel_record record = made_record(type, id, monotonic_ns());
	record.pid = thread->pid;
	record.tid = thread->tid;
	return record;
}

static bool read_stack(const struct sleepers *sleepers, const struct sleeper *thread,
		       const struct sleeping_call *call, uint64_t began_ns, uint64_t id,
		       struct pump *pump)
{
	AUTO_FREE uint8_t *stack = xmalloc(sleepers->stack_bytes);
	ssize_t size = read_memory(thread->tid, call->sp, stack, sleepers->stack_bytes);
	if (size < 0)
		return false;
	sleepers->read_frames(sleepers->context, thread->tid, began_ns);
	const struct machine *machine = sleepers->machine;
	uint64_t registers[] = { call->sp, call->pc }; /* the kernel numbers sp before pc */
	struct kernel_record record = record_about(thread, PERF_RECORD_SAMPLE, id);
	record.misc = PERF_RECORD_MISC_USER;
	record.sample = (struct kernel_sample){
		.ip = call->pc,
		.registers = (const uint8_t *)registers,
		.register_mask = register_bit(machine->kernel_numbers[machine->sp]) |
				 register_bit(machine->kernel_numbers[machine->pc]),
		.register_abi = PERF_SAMPLE_REGS_ABI_64,
		.stack = stack,
		.stack_size = (uint64_t)size,
		.asleep_since_ns = began_ns,
	};
	pump_add_run(pump, run_of_record(&record, 0));
	return true;
}

static void read_sleeper(struct sleepers *sleepers, uint32_t index, uint64_t id, struct pump *pump)
{
	struct sleeper *thread = &sleepers->threads.items[index];
	uint64_t began_ns = monotonic_ns();
	struct sleeping_call call;
	thread->needs_reading = false;
	thread->read_ns = began_ns;
	if (!read_sleeping_call(thread->pid, thread->tid, &call) ||
	    (thread->needs_stack && !read_stack(sleepers, thread, &call, began_ns, id, pump))) {
		if (errno == ENOENT)
			forget(sleepers, thread->tid);
		else if (thread->needs_stack &&
			 (errno == EPERM || errno == EACCES || errno == ENOSYS))
			sleepers->refusal = errno;
		return;
	}
	struct awaited awaited =
		read_awaited(&sleepers->inner_ids, thread->pid, thread->tid, &call);
	if (!awaited.address && !awaited.holder)
		return;
	struct kernel_record record = record_about(thread, RECORD_AWAITED, id);
	record.awaited = awaited;
	record.awaited.asleep_since_ns = began_ns;
	pump_add_run(pump, run_of_record(&record, 0));
	thread->mutex = awaited.holder ? awaited.address : 0;
	if (thread->mutex && !thread->is_on_mutex)
		vector_push(&sleepers->on_mutexes, index);
	thread->is_on_mutex |= thread->mutex != 0;
}

/* Moves one of those from `at` on, chosen at random, to `at`. */
static uint32_t draw(u32_vector *list, size_t at, uint64_t seed)
{
	uint32_t *other = &list->items[at + hash_pair(seed, at) % (list->count - at)];
	uint32_t drawn = *other;
	*other = list->items[at];
	return list->items[at] = drawn;
}

/* A mutex may pass through several hands while a thread waits for it. */
static void read_owners(struct sleepers *sleepers, uint64_t id, struct pump *pump, uint64_t seed)
{
	size_t kept = 0;
	map_clear(&sleepers->mutexes_read);
	for (size_t at = 0; at < sleepers->on_mutexes.count; at++) {
		uint32_t index = draw(&sleepers->on_mutexes, at, seed);
		struct sleeper *thread = &sleepers->threads.items[index];
		thread->is_on_mutex = thread->mutex;
		if (!thread->mutex)
			continue;
		sleepers->on_mutexes.items[kept++] = index;
		if (sleepers->mutexes_read.count == MUTEXES_READ_MAX ||
		    *map_insert(&sleepers->mutexes_read, (uint32_t)thread->pid, thread->mutex,
				index) != index)
			continue;
		int32_t owner = read_mutex_owner(&sleepers->inner_ids, thread->pid, thread->tid,
						 thread->mutex);
		struct kernel_record record = record_about(thread, RECORD_OWNER, id);
		record.awaited = (struct awaited){ thread->mutex, owner };
		if (owner)
			pump_add_run(pump, run_of_record(&record, 0));
	}
	sleepers->on_mutexes.count = kept;
}

/* What one call of sleepers_read() has left. */
struct allowance {
	uint64_t until_ns;
	unsigned states;
	bool young_wait;
};

/* Of those that were last read by `read_by_ns`. */
static void read_some(struct sleepers *sleepers, uint64_t read_by_ns, struct allowance *allowance,
		      uint64_t id, struct pump *pump)
{
	uint64_t now_ns = monotonic_ns();
	for (size_t at = 0; at < sleepers->unread.count && now_ns < allowance->until_ns; at++) {
		uint32_t index = draw(&sleepers->unread, at, now_ns);
		const struct sleeper *thread = &sleepers->threads.items[index];
		bool is_old = now_ns >= thread->switched_ns + READ_AFTER_NS;
		if (!thread->needs_reading || thread->read_ns > read_by_ns ||
		    !(is_old || (allowance->young_wait && thread->needs_stack)))
			continue;
		if (is_old && allowance->states &&
		    thread_state(thread->pid, thread->tid).letter == 'D')
			sleepers->uninterruptible_ns = now_ns;
		allowance->states -= is_old && allowance->states;
		allowance->young_wait &= is_old;
		read_sleeper(sleepers, index, id, pump);
		now_ns = monotonic_ns();
	}
}

void sleepers_read(struct sleepers *sleepers, uint64_t id, struct pump *pump)
{
	uint64_t began_ns = monotonic_ns();
	struct allowance allowance = { began_ns + READING_NS_MAX,
				       sleepers->watches_states ? STATES_READ_MAX : 0, true };
	read_some(sleepers, subtract_or_zero(began_ns, LATELY_NS), &allowance, id, pump);
	read_some(sleepers, began_ns, &allowance, id, pump);
	size_t kept = 0;
	sleepers->lacks_stacks = false;
	vector_for_each(index, &sleepers->unread) {
		struct sleeper *thread = &sleepers->threads.items[*index];
		thread->is_unread = thread->needs_reading;
		if (thread->is_unread)
			sleepers->unread.items[kept++] = *index;
		sleepers->lacks_stacks |= thread->is_unread && thread->needs_stack;
	}
	sleepers->unread.count = kept;
	read_owners(sleepers, id, pump, began_ns);
}

void sleepers_sweep(struct sleepers *sleepers, uint64_t id, struct pump *pump)
{
	u32_vector *unswept = &sleepers->unswept;
	size_t swept = MIN(unswept->count, (size_t)SWEPT_MAX);
	for (size_t i = 0; i < swept; i++) {
		struct sleeper *thread = &sleepers->threads.items[unswept->items[i]];
		thread->is_unswept = false;
		if (!thread->tid)
			continue;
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
