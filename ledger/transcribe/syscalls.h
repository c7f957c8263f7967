/* From the samples of raw_syscalls to boundaries of calls, with their results and their files. */
#pragma once

#include "format/trace_layout.h"
#include "ledger/transcribe/descriptors.h"
#include "ledger/transcribe/regions.h"
#include "ledger/transcribe/syscall_table.h"

enum {
	STANDARD_STREAMS = 3,
};

enum syscall_field {
	SYSCALL_FIELD_NAME,
	SYSCALL_FIELD_RET,
	SYSCALL_FIELD_ERRNO,
	SYSCALL_FIELD_FD,
	SYSCALL_FIELD_PATH,
	SYSCALL_FIELDS,
};

/* A tracepoint that fires within a call, and tells what its arguments only point to. */
struct syscall_detail {
	enum {
		DETAIL_PATH,
		DETAIL_TCP_STATE,
		DETAIL_NEW_TASK
	} kind;
	uint64_t id;
	const struct syscall *call; /* with DETAIL_PATH */
	const struct trace_layout *layout;
};

/* What the recorder has opened. */
struct syscall_plan {
	struct syscall table[SYSCALL_NUMBERS];
	bool takes_all;
	bool tracks_descriptors; /* every call that changes one is seen */
	uint32_t kind, fields[SYSCALL_FIELDS]; /* places in the description */
	uint32_t number_offset, arguments_offset, result_offset; /* in the raw samples */
	const struct syscall_detail *details;
	size_t detail_count;
	const char *streams[STANDARD_STREAMS]; /* those that the command starts with, or NULL */
};

/* All zeros, apart from the first two, is a new one. */
struct syscalls {
	const struct syscall_plan *plan;
	struct call_queue next; /* its `take` gets each call once the name of its file is certain */
	struct descriptors descriptors;
	VECTOR(struct calling_thread) threads;
	struct map by_tid;
	VECTOR(struct held_call) held;
	size_t released; /* that many at its start */
	bool has_begun;
	/* Of the last boundary. */
	struct field_value values[SYSCALL_FIELDS];
	struct short_text name, error;
};

void syscalls_deinit(struct syscalls *syscalls);

/* For a sample of sys_enter or sys_exit. The result holds until the next record. */
struct call_boundary syscalls_read_boundary(struct syscalls *syscalls, bool is_entry,
					    const struct kernel_record *sample);
void syscalls_read_detail(struct syscalls *syscalls, const struct kernel_record *sample);
/* Any record but a sample. */
void syscalls_follow(struct syscalls *syscalls, const struct kernel_record *record);
/* Calls may have been missed from `time_ns` to `until_ns`. */
void syscalls_forget(struct syscalls *syscalls, uint64_t time_ns, uint64_t until_ns);
/* Some of this thread's were, so it may be in another call than the last that it entered. */
void syscalls_lose_thread(struct syscalls *syscalls, const struct kernel_record *record);

/* A call that was paired from those boundaries. */
void syscalls_take_call(struct syscalls *syscalls, const struct call *call);
/* All calls before that time have been fed. With `all`, those that still wait get no name. */
void syscalls_release(struct syscalls *syscalls, uint64_t time_ns, bool all);
