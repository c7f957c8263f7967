/*
 * Starts the command. A task that events were opened on writes no last values at its exit, so
 * they are opened on a stub, and the command is the stub's clone. Its parent is this process.
 */
#pragma once

#include <sys/types.h>

#include "record/kernel/ring.h"
#include "record/session/target.h"

/* All zeros is none. */
struct workload {
	pid_t stub, pid;
	int stub_socket, exec_socket;
	const char *program;
	bool released;
	struct ring lifeline; /* hangs up once the stub and all that descend from it are gone */
};

/* Call it first: the command gets the limits, signal actions and descriptors of this moment. */
struct error *workload_init(struct workload *workload, const struct target *target) MUST_USE;
/* A command that was never released exits without running. One that was is left alone. */
void workload_deinit(struct workload *workload);

/* Call it before workload_spawn(), if workload_has_survivors() is to know. */
void workload_watch_descendants(struct workload *workload, int32_t online_cpu);
/* Ends the stub. True if a task of the command's still lives after `grace_ms`. */
bool workload_has_survivors(struct workload *workload, int grace_ms);

/* Makes the command's process, which inherits the stub's events and waits. */
struct error *workload_spawn(struct workload *workload) MUST_USE;
/* See STOP_BY_TRAP for the flag. */
void workload_release(struct workload *workload, bool ignores_traps);
/* Call it once `exec_socket` is readable. */
struct error *workload_check_exec(struct workload *workload) MUST_USE;
