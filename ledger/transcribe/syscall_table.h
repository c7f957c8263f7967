/* The system calls of an architecture: their names, and what each does with files. */
#pragma once

#include "symbols/unwind/machine.h"

enum {
	SYSCALL_NUMBERS = 1024,
	SYSCALL_NAME_BYTES = 32,
	SYSCALL_ARGUMENTS = 6,
	ERRNO_MAX = 4095,
	ERESTARTSYS = 512, /* the first of those that only the kernel knows */
};

enum syscall_role {
	SYSCALL_PLAIN,
	SYSCALL_EXIT, /* it never returns */
	SYSCALL_PATH, /* it takes a path */
	SYSCALL_AT, /* and before that, a folder's descriptor */
	SYSCALL_FD, /* its first argument is a descriptor */
	SYSCALL_MMAP,
	/* From here on, a call changes what descriptors stand for. */
	SYSCALL_OPEN,
	SYSCALL_OPENAT,
	SYSCALL_SOCKET,
	SYSCALL_EVENTPOLL,
	SYSCALL_EVENTFD,
	SYSCALL_TIMERFD,
	SYSCALL_FORK,
	SYSCALL_EXEC,
	SYSCALL_UNSHARE,
	SYSCALL_IO_URING,
	SYSCALL_CLOSE_RANGE,
	/* And from here on, its first argument is a descriptor again. */
	SYSCALL_ACCEPT,
	SYSCALL_CONNECT, /* or listen */
	SYSCALL_CLOSE,
	SYSCALL_DUP,
	SYSCALL_DUP2,
	SYSCALL_FCNTL,
	SYSCALL_IOCTL,
	SYSCALL_ROLES,
};

struct syscall {
	char name[SYSCALL_NAME_BYTES]; /* its number, where the table has none */
	enum syscall_role role;
	int flags_argument; /* or -1 */
	bool is_chosen; /* for the caller to set */
};

/* `table` has room for SYSCALL_NUMBERS. */
void syscall_table_fill(const struct machine *machine, struct syscall *table);

static inline bool syscall_changes_descriptors(const struct syscall *call)
{
	return call->role >= SYSCALL_OPEN;
}

static inline bool syscall_takes_path(const struct syscall *call)
{
	return call->role == SYSCALL_PATH || call->role == SYSCALL_AT ||
	       call->role == SYSCALL_OPEN || call->role == SYSCALL_OPENAT ||
	       call->role == SYSCALL_EXEC;
}

/* ENOENT for 2; NULL for a number that has no name. */
const char *errno_name(uint64_t number);
