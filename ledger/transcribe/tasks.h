/* The names of tasks, and how many there have been. All zeros is an empty table. */
#pragma once

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/map.h"
#include "format/records.h"
#include "ledger/account/ledger.h"
#include "ledger/transcribe/counters.h"

struct task {
	char comm[COMM_BYTES];
	bool counted;
	int32_t parent_tid;
	uint64_t bare_exec_ns; /* when it called exec, if it has mapped no code since; else 0 */
	uint64_t exit_ns; /* 0 while it lives */
};

/* The last task to exit on a CPU. */
struct exiting_task {
	int32_t pid, tid; /* a tid of 0 is none */
	uint64_t cutter; /* the id of the first counter to cut a group as it left; 0 before that */
};

/* The last counts come after an exit, and to free a large memory can take many seconds. */
static inline bool is_long_dead(uint64_t exit_ns, uint64_t time_ns)
{
	return exit_ns && subtract_or_zero(time_ns, exit_ns) > 60 * (uint64_t)NS_PER_S;
}

/* Whether a table has grown enough, since it was cut down to `kept`, to pay for another pass. */
static inline bool has_doubled(size_t count, size_t kept)
{
	return count > 2 * kept + 1024;
}

/* An entry stays until its task is long dead. */
struct tasks {
	VECTOR(struct task) list;
	struct map by_tid;
	size_t kept; /* when the dead were last forgotten */
	uint64_t counted;
	VECTOR(struct exiting_task) exiting; /* by CPU */
	bool sees_outsiders; /* exits come from tasks that are not measured, too */
};

void tasks_deinit(struct tasks *tasks);

void tasks_fork(struct tasks *tasks, int32_t tid, int32_t parent_tid, uint64_t time_ns);
void tasks_rename(struct tasks *tasks, int32_t tid, const char *comm);
void tasks_exit(struct tasks *tasks, int32_t cpu, int32_t pid, int32_t tid);
/* The pointer holds until the next call. */
struct task *tasks_get(struct tasks *tasks, int32_t tid);
/* When the last of all exited, or 0 if one lives. */
uint64_t tasks_last_exit_ns(const struct tasks *tasks);
/*
 * A dead thread has no ids. They are those of the CPU's last exit, but only until the next task
 * switch: after it, any dead thread may run.
 */
void tasks_identify(struct tasks *tasks, const struct counter *counter, struct reading *reading);
/* The task, which from now on counts as measured. The pointer holds until the next call. */
const struct task *tasks_count(struct tasks *tasks, int32_t tid);
/* The same, but NULL where that, or tasks_identify() on `cpu`, would change anything. */
const struct task *tasks_peek(const struct tasks *tasks, int32_t cpu, int32_t tid);
