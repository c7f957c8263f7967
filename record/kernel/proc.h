/* What /proc and /sys say about tasks and CPUs. */
#pragma once

#include "base/id_list.h"

typedef VECTOR(int32_t) id_vector;

bool id_vector_holds(const id_vector *ids, int32_t id);
/* It adds the id unless that is there already. */
void id_vector_add(id_vector *ids, int32_t id);

void list_processes(id_vector *pids);
void list_threads(int32_t pid, id_vector *tids);
/* Adds the living descendants of `pids` that it lacks, apart from this process and its own. */
void add_descendants(id_vector *pids);
/* The caller frees it; NULL if the task is gone. */
char *task_name(int32_t tid);
/* A number from /proc/TID/status, such as Tgid; -1 if the task is gone. */
int32_t task_status(int32_t tid, const char *field);
/* The id that the thread has in its own pid namespace, or 0. */
int32_t inner_id_of(int32_t pid, int32_t tid);
/* Not gone and not a zombie. A process lives while any of its threads does. */
bool thread_lives(int32_t tid);
bool process_lives(int32_t pid);

struct thread_state {
	char letter; /* as ps shows it; 0 if the thread is gone */
	int32_t cpu; /* the last that it ran on */
	uint64_t cpu_ticks; /* its CPU time, in hundredths of a second */
};

struct thread_state thread_state(int32_t pid, int32_t tid);
/* By job control, or by its tracer. */
bool thread_is_stopped(int32_t tid);

/* If not, the kernel's own ids of tasks are not those that this process sees. */
bool in_first_pid_namespace(void);
/* How far CLOCK_MONOTONIC is ahead of the kernel's own, by which it stamps records. */
int64_t time_namespace_offset_ns(void);

struct error *list_online_cpus(id_vector *cpus) MUST_USE;
/* `list` is as sysfs writes it, such as 0-3,8; NULL is all. */
bool cpu_list_holds(const char *list, int32_t cpu);
/* The caller frees it; "" if unknown. */
char *read_cpu_model(void);
