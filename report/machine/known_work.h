/* Work whose counts are known. The program runs itself to do it, so nothing need be installed. */
#pragma once

#include "format/records.h"

/* After `leadsamp check`, followed by the work and the amount as numbers. It is in no help. */
#define KNOWN_WORK_FLAG "--known-work"

enum known_work {
	WORK_FAULTS, /* `amount` minor faults in user mode */
	WORK_LOOP, /* `amount` turns of two instructions, one of them a branch */
	WORK_SPIN, /* `amount` nanoseconds on a CPU, all in one task */
	WORK_CHASE, /* `amount` loads that each wait for the last, and miss every cache */
	WORK_COIN, /* `amount` branches that go either way by chance */
	KNOWN_WORKS,
};

enum {
	/* A process, its thread and its child share the amount, which must be a multiple of this.
	 */
	KNOWN_WORK_TASKS = 3,
	/* The exit status on an architecture for which the loop is not written. */
	KNOWN_WORK_UNWRITTEN = 77,
};

/* Exits with 0 if all of it was done. */
_Noreturn void do_known_work(enum known_work work, uint64_t amount);

/* By their offsets in the program's file, since it may have no symbols. */
bool is_in_known_work(const struct location *location);
bool is_in_caller_of_known_work(const struct location *location);
