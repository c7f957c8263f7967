/*
 * Finds each new thread with ptrace, and gives it counters before its first instruction. The
 * kernel lets the tasks go when this process exits.
 */
#pragma once

#include "record/session/interpreters.h"

/* All zeros, apart from the first two, follows nothing. */
struct follower {
	struct open_events *open_events;
	struct interpreters *interpreters;
	struct map known; /* by tid */
	uint64_t missed; /* threads that got no counters */
	struct error *first_miss;
};

void follower_deinit(struct follower *follower);

/* Counts the thread and, if the plan uses ptrace, all that it starts. */
struct error *follower_add_thread(struct follower *follower, int32_t pid, int32_t tid) MUST_USE;
struct error *follower_add_process(struct follower *follower, int32_t pid) MUST_USE;

/* Acts on a status from waitpid(), and lets the thread go on. True if job control stopped it. */
bool follower_notice(struct follower *follower, int32_t tid, int status);
