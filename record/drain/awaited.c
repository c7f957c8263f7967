#include "record/drain/awaited.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/files.h"
#include "ledger/transcribe/locks.h"
#include "record/kernel/proc.h"

enum {
	KNOWN_IDS_MAX = 1 << 16,
	/* The bits of a mutex's `kind`. */
	MUTEX_TYPES = 3,
	MUTEX_IS_SHARED = 128,
	MUTEX_KINDS = 0x3f3,
};

/* As it lies in a 64-bit workload, whatever C library we are built with. */
struct glibc_mutex {
	int32_t lock, count, owner, users, kind, spins;
	uint64_t previous, next;
};

/* The line has the call's number, its arguments if it has a number, sp and pc. */
bool read_sleeping_call(int32_t pid, int32_t tid, struct sleeping_call *call)
{
	char text[256];
	snprintf(text, sizeof(text), "/proc/%d/task/%d/syscall", pid, tid);
	AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (size < 0)
		return false;
	text[size] = '\0';
	char *rest;
	*call = (struct sleeping_call){ strtoll(text, &rest, 10) };
	for (size_t i = 0; i < ARRAY_SIZE(call->arguments) && call->number >= 0; i++)
		call->arguments[i] = strtoull(rest, &rest, 16);
	call->sp = strtoull(rest, &rest, 16);
	call->pc = strtoull(rest, &rest, 16);
	errno = 0;
	return call->pc;
}

void inner_ids_deinit(struct inner_ids *ids)
{
	map_deinit(&ids->known);
}

static bool shares_our_ids(int32_t pid, int32_t tid)
{
	return inner_id_of(pid, tid) == tid;
}

/* The thread of `pid` that calls itself `inner`, or 0. */
static int32_t find_thread(struct inner_ids *ids, int32_t pid, int32_t asker, int32_t inner)
{
	const uint32_t *known = map_find(&ids->known, (uint32_t)pid, (uint32_t)inner);
	if (known || inner <= 0)
		return known ? (int32_t)*known : 0;
	if (ids->known.count >= KNOWN_IDS_MAX)
		map_clear(&ids->known);
	AUTO_VECTOR id_vector tids = { 0 };
	if (shares_our_ids(pid, asker))
		vector_push(&tids, inner);
	else
		list_threads(pid, &tids);
	int32_t found = 0;
	vector_for_each(tid, &tids) {
		int32_t own = inner_id_of(pid, *tid);
		if (own)
			map_set(&ids->known, (uint32_t)pid, (uint32_t)own, (uint32_t)*tid);
		found = own == inner ? *tid : found;
	}
	return found;
}

int32_t read_mutex_owner(struct inner_ids *ids, int32_t pid, int32_t tid, uint64_t address)
{
	struct glibc_mutex mutex;
	struct iovec there = { (void *)(uintptr_t)address, sizeof(mutex) };
	if (process_vm_readv(tid, &(struct iovec){ &mutex, sizeof(mutex) }, 1, &there, 1, 0) !=
	    sizeof(mutex))
		return 0;
	/* The word of a robust mutex, or of one that inherits priority, names the owner again. */
	bool names_owner = (mutex.lock & FUTEX_TID_MASK) == mutex.owner;
	bool counts = names_owner || (mutex.kind & MUTEX_TYPES) == PTHREAD_MUTEX_RECURSIVE;
	if ((mutex.lock != 1 && mutex.lock != MUTEX_CONTENDED && !names_owner) ||
	    (mutex.count && !counts) || !mutex.users || (mutex.kind & ~MUTEX_KINDS) ||
	    (mutex.next && !names_owner))
		return 0;
	int32_t owner = find_thread(ids, pid, tid, mutex.owner);
	if (owner || !(mutex.kind & MUTEX_IS_SHARED) || !shares_our_ids(pid, tid))
		return owner;
	return thread_lives(mutex.owner) ? mutex.owner : 0;
}

static int32_t awaited_child(const struct sleeping_call *call)
{
	if (call->number == SYS_waitid)
		return (int)call->arguments[0] == P_PID ? (int32_t)call->arguments[1] : 0;
	return call->number == SYS_wait4 ? (int32_t)call->arguments[0] : 0;
}

struct awaited read_awaited(struct inner_ids *ids, int32_t pid, int32_t tid,
			    const struct sleeping_call *call)
{
	int32_t child = awaited_child(call);
	if (child > 0 && shares_our_ids(pid, tid))
		return (struct awaited){ .holder = child };
	uint64_t address = call->arguments[0], op = call->arguments[1];
	int32_t expected = (int32_t)call->arguments[2];
	if (call->number != SYS_futex || !futex_op_waits(op))
		return (struct awaited){ 0 };
	bool may_lock = expected == MUTEX_CONTENDED || ((uint32_t)expected & FUTEX_WAITERS) ||
			((int)op & FUTEX_CMD_MASK) == FUTEX_LOCK_PI ||
			((int)op & FUTEX_CMD_MASK) == FUTEX_LOCK_PI2;
	int32_t owner = may_lock ? read_mutex_owner(ids, pid, tid, address) : 0;
	int32_t joined = !owner && futex_op_may_join(op) ? find_thread(ids, pid, tid, expected) : 0;
	return joined ? (struct awaited){ .holder = joined } : (struct awaited){ address, owner };
}
