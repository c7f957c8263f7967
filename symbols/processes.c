#include "symbols/processes.h"

#include <errno.h>
#include <signal.h>

enum {
	LEAVING_MAX = 1024
};

void process_reset(struct process *process, struct space *space)
{
	space_destroy(process->space);
	space_destroy(process->snapshot);
	jit_file_release(process->heritage.file);
	*process = (struct process){
		.pid = process->pid,
		.tasks = process->tasks,
		.leaving = process->leaving,
		.space = space,
	};
}

void processes_deinit(struct processes *processes)
{
	vector_for_each(process, &processes->all)
		process_reset(process, NULL);
	vector_deinit(&processes->all);
	map_deinit(&processes->by_pid);
	vector_deinit(&processes->leaving);
}

struct process *processes_find(const struct processes *processes, int32_t pid)
{
	const uint32_t *place = map_find(&processes->by_pid, (uint32_t)pid, 0);
	return place ? &processes->all.items[*place] : NULL;
}

struct process *processes_add(struct processes *processes, int32_t pid)
{
	map_set(&processes->by_pid, (uint32_t)pid, 0, (uint32_t)processes->all.count);
	vector_push(&processes->all, (struct process){ .pid = pid });
	return vector_last(&processes->all);
}

static void remove_process(struct processes *processes, struct process *process)
{
	int32_t pid = process->pid;
	process_reset(process, NULL);
	*process = processes->all.items[--processes->all.count];
	map_set(&processes->by_pid, (uint32_t)process->pid, 0,
		(uint32_t)(process - processes->all.items));
	map_remove(&processes->by_pid, (uint32_t)pid, 0);
}

void processes_set_tasks(struct processes *processes, struct process *process, uint32_t tasks)
{
	process->tasks = tasks;
	if (!tasks && !process->leaving) {
		process->leaving = true;
		vector_push(&processes->leaving, process->pid);
	}
}

void processes_map(struct processes *processes, struct process *process, struct mapped_range range)
{
	const struct space *old = process->space;
	processes->ranges_added += 1 + (old && old->owners > 1 ? old->range_count : 0);
	space_add(&process->space, range);
}

bool processes_exceed(struct processes *processes, size_t ranges_max)
{
	if (processes->ranges_added < ranges_max / 8)
		return false;
	processes->ranges_added = 0;
	size_t ranges = 0;
	vector_for_each(process, &processes->all)
		if (process->space)
			ranges += process->space->range_count / process->space->owners;
	return ranges > ranges_max;
}

bool process_exists(int32_t pid)
{
	return pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH);
}

static size_t queue_length(const struct processes *processes)
{
	return processes->leaving.count - processes->first_leaving;
}

void processes_expire(struct processes *processes)
{
	/* Two a call outpace the arrivals, and those that live on cannot keep it turning. */
	for (int turn = 0; turn < 2 && queue_length(processes) > LEAVING_MAX; turn++) {
		int32_t pid = processes->leaving.items[processes->first_leaving++];
		struct process *process = processes_find(processes, pid);
		process->leaving = false;
		/* Threads that began before the recording, or during a loss, were never counted. */
		if (process->tasks || process_exists(pid))
			processes_set_tasks(processes, process, process->tasks);
		else
			remove_process(processes, process);
	}
	size_t length = queue_length(processes);
	if (processes->first_leaving > length) {
		memcpy(processes->leaving.items,
		       processes->leaving.items + processes->first_leaving,
		       length * sizeof(int32_t));
		processes->leaving.count = length;
		processes->first_leaving = 0;
	}
}
