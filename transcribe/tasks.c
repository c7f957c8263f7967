#include "transcribe/tasks.h"

void tasks_deinit(struct tasks *tasks)
{
	vector_deinit(&tasks->list);
	map_deinit(&tasks->by_tid);
}

static struct task *task_of(struct tasks *tasks, int32_t tid)
{
	uint32_t index = *map_insert(&tasks->by_tid, (uint32_t)tid, 0, (uint32_t)tasks->list.count);
	if (index == tasks->list.count)
		vector_resize(&tasks->list, (size_t)index + 1);
	return &tasks->list.items[index];
}

void tasks_fork(struct tasks *tasks, int32_t tid, int32_t parent_tid)
{
	struct task child = *task_of(tasks, parent_tid);
	child.counted = false;
	*task_of(tasks, tid) = child;
	tasks_count(tasks, tid);
}

void tasks_rename(struct tasks *tasks, int32_t tid, const char *comm)
{
	struct task *task = task_of(tasks, tid);
	memset(task->comm, 0, COMM_BYTES);
	memcpy(task->comm, comm, strnlen(comm, COMM_BYTES - 1));
}

const struct task *tasks_count(struct tasks *tasks, int32_t tid)
{
	struct task *task = task_of(tasks, tid);
	tasks->counted += !task->counted;
	task->counted = true;
	return task;
}
