/* What a thread that sleeps on a futex waits for: a lock and its holder, or another's exit. */
#pragma once

#include <linux/futex.h>

#include "format/kernel_record.h"
#include "format/schema.h"
#include "ledger/transcribe/variable_names.h"

/* The headers have it from Linux 5.14 on. */
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

enum {
	MUTEX_CONTENDED = 2, /* the word of a glibc mutex that has waiters */
};

static inline bool futex_op_waits(uint64_t op)
{
	int command = (int)op & FUTEX_CMD_MASK;
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
	       command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

/* pthread_join() waits in this way while the word holds the thread's id, which its exit clears. */
static inline bool futex_op_may_join(uint64_t op)
{
	return ((int)op & ~FUTEX_CLOCK_REALTIME) == FUTEX_WAIT_BITSET;
}

/* All zeros, apart from the namer, is a new one. */
struct locks {
	struct namer *namer;
	struct map by_address; /* a process and an address, to a place in `owners` */
	VECTOR(struct owner) owners;
	struct variable_names variables;
	char *name;
};

void locks_deinit(struct locks *locks);

/* The owner of a mutex, as it was read at the record's time. */
void locks_note_owner(struct locks *locks, const struct kernel_record *record);
/* The last that was read, if that was after `since_ns`; else 0. */
int32_t locks_owner(const struct locks *locks, int32_t pid, uint64_t address, uint64_t since_ns);
/* Its variable, else its address. The text holds until the next call. */
const char *locks_name(struct locks *locks, int32_t pid, uint64_t address);
