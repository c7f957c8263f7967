/* The processes that are alive, and the last few that ended. All zeros is an empty set. */
#pragma once

#include "base/map.h"
#include "symbols/jit/map_file.h"
#include "symbols/space.h"

struct process {
	int32_t pid;
	uint32_t tasks; /* at least this many are alive */
	uint32_t anonymous; /* the object of its generated code, or 0 before it needs one */
	struct jit_heritage heritage;
	bool leaving; /* it is in the queue */
	bool doubted; /* records were lost since `space` was last known to be right */
	uint64_t exec_ns; /* 0 if its exec was not seen */
	struct space *space;
	struct mapped_range
		moved_text; /* a guess that is still to be proven; its object is 0 for none */
	struct space *snapshot; /* what /proc showed at a time that is still to come */
	uint64_t snapshot_ns; /* 0 for no snapshot */
};

struct processes {
	VECTOR(struct process) all;
	struct map by_pid;
	VECTOR(int32_t) leaving; /* a queue of those that may have ended, from `first_leaving` on */
	size_t first_leaving;
	size_t ranges_added; /* since they were last counted */
};

void processes_deinit(struct processes *processes);

/* Pointers hold until the next processes_add() or processes_expire(). */
struct process *processes_find(const struct processes *processes, int32_t pid);
/* Set its tasks next. */
struct process *processes_add(struct processes *processes, int32_t pid);
/* Samples can follow an exit, so a process with no known task is only queued for removal. */
void processes_set_tasks(struct processes *processes, struct process *process, uint32_t tasks);
/* Removes those that ended long ago. */
void processes_expire(struct processes *processes);

void processes_map(struct processes *processes, struct process *process, struct mapped_range range);
/* Whether their spaces hold more ranges than that. It counts them only now and then. */
bool processes_exceed(struct processes *processes, size_t ranges_max);

/* Starts it afresh in `space`, which it takes over. */
void process_reset(struct process *process, struct space *space);

/* On this machine, now. */
bool process_exists(int32_t pid);
