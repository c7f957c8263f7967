/* Follows the workload's processes: which program each runs, its resident size, and its end. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "ledger/heap/state.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

/* From an exec until the sampler has started. */
static const uint64_t LONGEST_START_NS = 10 * (uint64_t)NS_PER_S;

void heap_processes_deinit(struct heap *heap)
{
	vector_deinit(&heap->processes);
	map_deinit(&heap->process_by_pid);
	vector_deinit(&heap->readings);
	string_table_deinit(&heap->inspected);
	string_table_deinit(&heap->reported);
	vector_deinit(&heap->traits_by_file);
}

/* The signal 0 only asks. A tid of 0 stands for the whole process. */
bool task_is_gone(int32_t pid, int32_t tid)
{
	return pid <= 0 || tid < 0 ||
	       ((tid ? syscall(SYS_tgkill, pid, tid, 0) : kill(pid, 0)) && errno == ESRCH);
}

struct heap_process *heap_find_process(const struct heap *heap, int32_t pid)
{
	const uint32_t *place = map_find(&heap->process_by_pid, (uint32_t)pid, 0);
	return place ? &heap->processes.items[*place] : NULL;
}

static struct heap_process *get_process(struct heap *heap, int32_t pid)
{
	uint32_t place = *map_insert(&heap->process_by_pid, (uint32_t)pid, 0,
				     (uint32_t)heap->processes.count);
	if (place == heap->processes.count)
		vector_push(&heap->processes, (struct heap_process){ pid });
	heap->command_pid = heap->command_pid ?: pid;
	return &heap->processes.items[place];
}

static void mark_if_unseen(struct heap *heap, const struct heap_process *process, int32_t tid,
			   uint64_t time_ns)
{
	if (!program_is_unseen(process) || (process->ended_ns && tid == process->pid))
		return;
	struct origin origin = { 0, process->pid, tid, UNKNOWN_ID };
	heap_name(heap, &origin);
	heap_store_unseen(heap, time_ns, &origin);
}

static void drop_size(struct heap *heap, struct heap_process *process, uint64_t time_ns)
{
	heap_store_tail(heap, HEAP_RESIDENT, time_ns, &process->origin, -process->resident_bytes);
	process->resident_bytes = 0;
}

static void store_size(struct heap *heap, struct heap_process *process, uint64_t time_ns,
		       uint64_t bytes)
{
	if (!process->ended_ns) {
		struct origin origin = { 0, process->pid, process->pid, UNKNOWN_ID };
		heap_name(heap, &origin);
		/* Else each of its names would hold a part of its size. */
		if (strncmp(origin.comm, process->origin.comm, COMM_BYTES) != 0)
			drop_size(heap, process, time_ns);
		process->origin = origin;
	}
	heap_store_tail(heap, HEAP_RESIDENT, time_ns, &process->origin,
			bytes - process->resident_bytes);
	process->resident_bytes = bytes;
	heap->saw_resident_size |= bytes;
}

/* The recording ends with the command, so that keeps its last size. */
static void end_size(struct heap *heap, struct heap_process *process, uint64_t time_ns)
{
	if (process->pid == heap->command_pid)
		return;
	drop_size(heap, process, time_ns);
	process->has_last_size = true;
}

static void store_readings(struct heap *heap, uint64_t time_ns)
{
	size_t taken = 0;
	for (; taken < heap->readings.count && heap->readings.items[taken].time_ns <= time_ns;
	     taken++) {
		const struct resident_reading *reading = &heap->readings.items[taken];
		struct heap_process *process = heap_find_process(heap, reading->pid);
		if (!process || process->has_last_size)
			continue;
		store_size(heap, process, reading->time_ns, reading->bytes);
		mark_if_unseen(heap, process, process->pid, reading->time_ns);
	}
	if (taken)
		memmove(heap->readings.items, heap->readings.items + taken,
			(heap->readings.count -= taken) * sizeof(*heap->readings.items));
}

static void begin_program(struct heap *heap, const struct kernel_record *record, bool is_exec)
{
	struct heap_process *process = get_process(heap, record->pid);
	judge_program(heap, process);
	if (is_exec)
		mark_if_unseen(heap, process, process->pid, record->time_ns);
	drop_size(heap, process, record->time_ns);
	*process = (struct heap_process){ record->pid, .exec_ns = is_exec ? record->time_ns : 0,
					  .started_ns = record->time_ns, .awaits_map = is_exec };
	if (is_exec)
		snprintf(process->comm, COMM_BYTES, "%s", record->comm);
}

static void end_thread(struct heap *heap, struct heap_process *process,
		       const struct kernel_record *record)
{
	if (record->tid == record->pid)
		judge_program(heap, process);
	mark_if_unseen(heap, process, record->tid, record->time_ns);
	if (record->tid == record->pid) {
		store_size(heap, process, record->time_ns, process->resident_bytes);
		process->ended_ns = record->time_ns;
	}
	if (process->threads)
		process->threads--;
	else
		end_size(heap, process, record->time_ns);
}

void heap_processes_follow(struct heap *heap, const struct kernel_record *record)
{
	store_readings(heap, record->time_ns);
	struct heap_process *process = heap_find_process(heap, record->pid);
	if (record_is_exec(record)) {
		begin_program(heap, record, true);
	} else if (record->type == PERF_RECORD_FORK && record->pid != record->parent.pid) {
		const struct heap_process *parent = heap_find_process(heap, record->parent.pid);
		bool is_unseen = parent && program_is_unseen(parent);
		begin_program(heap, record, false);
		get_process(heap, record->pid)->is_unseen = is_unseen;
	} else if (record->type == PERF_RECORD_FORK && process) {
		process->threads++;
	} else if (record->type == PERF_RECORD_MMAP && process && process->awaits_map &&
		   record->map.executable && *record->map.path == '/') {
		process->awaits_map = false;
		process->traits = program_traits(heap, record);
		mark_if_unseen(heap, process, record->pid, record->time_ns);
	} else if (record->type == PERF_RECORD_EXIT && process) {
		end_thread(heap, process, record);
	}
}

void heap_processes_meet(struct heap *heap, const struct thread_mirror *thread,
			 const struct heap_thread *entry)
{
	struct heap_process *process = get_process(heap, thread->origin.pid);
	if (thread->started_ns < process->started_ns)
		return;
	process->has_sampler = true;
	process->is_bypassed |= entry->is_bypassed;
	uint64_t last_bytes = HEAP_LOAD(entry->last_resident_bytes);
	if (last_bytes && (thread->ended_ns || heap->end_ns) && !process->has_last_size) {
		store_size(heap, process, thread->ended_ns ?: heap->end_ns, last_bytes);
		process->has_last_size = true;
	}
}

void heap_processes_survey(struct heap *heap, uint64_t now_ns)
{
	vector_for_each(process, &heap->processes) {
		if (process->gone_ns)
			continue;
		AUTO_FREE char *sizes = process->has_last_size
						? NULL
						: read_text_file("/proc/%d/statm", process->pid);
		const char *second = sizes ? strchr(sizes, ' ') : NULL;
		uint64_t pages = second ? strtoull(second, NULL, 10) : 0;
		if (pages)
			vector_push(&heap->readings,
				    (struct resident_reading){ now_ns,
							       pages * (uint64_t)getpagesize(),
							       process->pid });
		else if (task_is_gone(process->pid, 0))
			process->gone_ns = monotonic_ns();
	}
}

void heap_processes_advance(struct heap *heap, uint64_t time_ns)
{
	store_readings(heap, time_ns);
	for (size_t place = heap->processes.count; place--;) {
		struct heap_process *process = &heap->processes.items[place];
		bool is_over = process->gone_ns && process->gone_ns <= time_ns;
		if (is_over || subtract_or_zero(time_ns, process->exec_ns) > LONGEST_START_NS ||
		    (process->traits && (process->has_sampler || process->traits & PROGRAM_IS_GO)))
			judge_program(heap, process);
		if (!is_over)
			continue;
		end_size(heap, process, process->gone_ns);
		map_remove(&heap->process_by_pid, (uint32_t)process->pid, 0);
		*process = heap->processes.items[--heap->processes.count];
		if (place < heap->processes.count)
			map_set(&heap->process_by_pid, (uint32_t)process->pid, 0, (uint32_t)place);
	}
}
