/* What is to be measured, and for how long. */
#pragma once

#include "base/arena.h"
#include "record/kernel/open.h"
#include "record/kernel/proc.h"

#define UNTIL_ENABLED UINT64_MAX

/* As typed. All zeros is the defaults. */
struct target_options {
	char **command; /* up to a NULL, which may be the first */
	string_vector pids, tids, cpus;
	const char *cgroup, *ready_fd, *control;
	bool all_cpus, no_inherit, per_thread, with_children, heap;
	uint64_t delay_ns, timeout_ns; /* the first may be UNTIL_ENABLED */
	bool stdout_is_taken; /* by our own output, so the command's goes to standard error */
};

void target_options_deinit(struct target_options *options);

enum target_kind {
	TARGET_COMMAND,
	TARGET_TASKS, /* -p and -t */
	TARGET_CPUS, /* -a, -C and -G */
};

struct target {
	const struct target_options *options;
	enum target_kind kind;
	id_vector pids, tids; /* one of the two is empty */
	id_vector cpus; /* all that are online, unless -C chose some */
	id_vector online_cpus;
	int cgroup_fd, ready_fd;
	const char *flags; /* those that chose it, such as "-p 70" */
	const char *command; /* quoted for a shell */
	struct arena arena;
};

/* `options` must outlive the target. target_deinit() is safe after an error too. */
struct error *target_init(struct target *target, const struct target_options *options) MUST_USE;
void target_deinit(struct target *target);

static inline bool target_has_command(const struct target *target)
{
	return target->options->command && target->options->command[0];
}

/* The kernel's own start would also switch on each later child that calls exec. */
static inline bool target_starts_at_exec(const struct target *target)
{
	return target->kind == TARGET_COMMAND && !target->options->delay_ns &&
	       !target->options->control;
}

/* Whether the tasks that it starts are measured too. */
static inline bool target_has_heirs(const struct target *target)
{
	return target->kind != TARGET_CPUS && !target->options->no_inherit && !target->tids.count;
}

/* With --with-children, adds to `pids` the descendants that they have now. */
void target_take_in_children(struct target *target);

/* Of TARGET_CPUS. */
struct place target_place_on(const struct target *target, int32_t cpu);
/* Of TARGET_TASKS: the processes that its threads belong to, and whether any thread is left. */
void target_processes(const struct target *target, id_vector *pids);
bool target_lives(const struct target *target);
