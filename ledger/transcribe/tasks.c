#include "ledger/transcribe/tasks.h"

#include "base/arithmetic.h"

enum {
	CPUS_MAX = 1 << 16,
};

void tasks_deinit(struct tasks *tasks)
{
	vector_deinit(&tasks->list);
	map_deinit(&tasks->by_tid);
	vector_deinit(&tasks->exiting);
}

struct task *tasks_get(struct tasks *tasks, int32_t tid)
{
	uint32_t index = *map_insert(&tasks->by_tid, (uint32_t)tid, 0, (uint32_t)tasks->list.count);
	if (index == tasks->list.count)
		vector_resize(&tasks->list, (size_t)index + 1);
	return &tasks->list.items[index];
}

static void forget_dead(struct tasks *tasks, uint64_t time_ns)
{
	CLEANUP(tasks_deinit) struct tasks old = { tasks->list, tasks->by_tid };
	tasks->list = (typeof(tasks->list)){ 0 };
	tasks->by_tid = (struct map){ 0 };
	map_for_each(entry, &old.by_tid) {
		const struct task *task = &old.list.items[entry->value];
		if (!is_long_dead(task->exit_ns, time_ns))
			*tasks_get(tasks, (int32_t)entry->first) = *task;
	}
	tasks->kept = tasks->list.count;
}

void tasks_fork(struct tasks *tasks, int32_t tid, int32_t parent_tid, uint64_t time_ns)
{
	if (has_doubled(tasks->list.count, tasks->kept))
		forget_dead(tasks, time_ns);
	struct task child = *tasks_get(tasks, parent_tid);
	child.counted = false;
	child.bare_exec_ns = child.exit_ns = 0;
	child.parent_tid = parent_tid;
	*tasks_get(tasks, tid) = child;
}

void tasks_rename(struct tasks *tasks, int32_t tid, const char *comm)
{
	struct task *task = tasks_get(tasks, tid);
	memset(task->comm, 0, COMM_BYTES);
	memcpy(task->comm, comm, strnlen(comm, COMM_BYTES - 1));
}

/* A short thread may exit before its first readout. */
static bool is_measured(struct tasks *tasks, int32_t tid)
{
	struct task task = *tasks_get(tasks, tid);
	return task.counted || tasks_get(tasks, task.parent_tid)->counted;
}

void tasks_exit(struct tasks *tasks, int32_t cpu, int32_t pid, int32_t tid)
{
	if (cpu < 0 || cpu >= CPUS_MAX)
		return;
	if ((size_t)cpu >= tasks->exiting.count)
		vector_resize(&tasks->exiting, (size_t)cpu + 1);
	bool is_outsider = tasks->sees_outsiders && !is_measured(tasks, tid);
	tasks->exiting.items[cpu] = (struct exiting_task){ pid, is_outsider ? 0 : tid };
}

uint64_t tasks_last_exit_ns(const struct tasks *tasks)
{
	uint64_t last_ns = 0;
	vector_for_each(task, &tasks->list) {
		/* One with no name is only the parent of a task that is measured. */
		if (*task->comm && !task->exit_ns)
			return 0;
		last_ns = MAX(last_ns, task->exit_ns);
	}
	return last_ns;
}

void tasks_identify(struct tasks *tasks, const struct counter *counter, struct reading *reading)
{
	if ((size_t)reading->cpu >= tasks->exiting.count || !tasks->exiting.items[reading->cpu].tid)
		return;
	struct exiting_task *exiting = &tasks->exiting.items[reading->cpu];
	/* Each counter fires once at a switch. */
	bool has_left =
		exiting->cutter && (!counter->fires_at_switches || counter->id == exiting->cutter);
	if (has_left || (reading->tid != UNKNOWN_ID && reading->tid != exiting->tid))
		exiting->tid = 0;
	if (!exiting->tid)
		return;
	if (counter->role == COUNTER_SWITCHES && !exiting->cutter)
		exiting->cutter = counter->id;
	reading->pid = exiting->pid;
	reading->tid = exiting->tid;
}

const struct task *tasks_count(struct tasks *tasks, int32_t tid)
{
	struct task *task = tasks_get(tasks, tid);
	tasks->counted += !task->counted;
	task->counted = true;
	return task;
}

const struct task *tasks_peek(const struct tasks *tasks, int32_t cpu, int32_t tid)
{
	const uint32_t *index = map_find(&tasks->by_tid, (uint32_t)tid, 0);
	if (tid == UNKNOWN_ID || !index ||
	    ((size_t)cpu < tasks->exiting.count && tasks->exiting.items[cpu].tid))
		return NULL;
	return tasks->list.items[*index].counted ? &tasks->list.items[*index] : NULL;
}
