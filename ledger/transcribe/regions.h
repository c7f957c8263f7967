/*
 * Pairs the boundaries of every kind of call, by thread and stack pointer. Each boundary reads its
 * thread's counters, so a call's counts are the difference of two readings. What cannot be paired
 * for certain is handed out as inexact. A call of the kind "region" also names what runs in it.
 */
#pragma once

#include "ledger/account/findings.h"
#include "ledger/transcribe/call_queue.h"
#include "ledger/transcribe/thread_counts.h"

enum {
	REGION_NAMES_MAX = REGIONS_MAX / 2,
};

enum boundary_type {
	BOUNDARY_NONE,
	/* These two may stand in different frames. With an `sp` of 0, namesakes cannot nest. */
	BOUNDARY_BEGIN,
	BOUNDARY_END,
	/* Those of a function have its frame's `sp`, and its return address as their `site`. */
	BOUNDARY_ENTRY,
	BOUNDARY_RETURN,
	BOUNDARY_TAIL_RETURN, /* of a function that it may have jumped to, and that others call */
	BOUNDARY_JUMP_OUT, /* its return will not be seen */
	BOUNDARY_RESTART, /* it may jump back to its first instruction */
};

struct call_boundary {
	enum boundary_type type;
	uint32_t kind; /* of call, as a place among the description's */
	const char *name; /* an end belongs to a beginning of the same kind and name */
	uint64_t sp, site;
	bool is_in_goroutine; /* whose stack may move, so that `sp` is its address instead */
	struct field_values values; /* a call gets those of both ends; they are copied */
	struct stack stack; /* that of a beginning is kept */
};

/* All zeros, apart from the first five, is a new one. */
struct regions {
	uint32_t region_kind; /* or NOT_DECLARED */
	uint32_t width;
	void (*name)(void *context, const struct region_record *region); /* before its first use */
	void (*name_task)(void *context, struct origin *origin);
	struct call_queue queue; /* its `context` serves those two as well */
	struct string_table names;
	struct map by_name_and_parent;
	VECTOR(struct marked_thread) threads;
	struct map by_tid;
	struct map interleaving; /* the names whose calls have been seen to overlap in one frame */
	uint64_t stale_calls; /* that stayed open after their true end */
	uint64_t unended_calls; /* that may have lasted until their thread or the recording ended */
	uint64_t stale_ns, unended_ns, ended_ns; /* how long those were open, and the paired ones */
	uint64_t resumed_calls; /* that ended after they had seemed to be over */
	bool has_many_names;
	bool expects_stub, saw_stub; /* that of leadsamp_region.h */
};

void regions_deinit(struct regions *regions);

/* The innermost that the thread is in, or 0. */
uint32_t regions_current(const struct regions *regions, int32_t tid);
/* Takes each reading at a marker, at a switch or at an exit. False if markers may have been missed.
 */
bool regions_read(struct regions *regions, const struct thread_reading *read);
/* After that, what the marker stood for. */
void regions_cross(struct regions *regions, const struct reading *reading,
		   const struct call_boundary *boundary);
/* The id is a new thread's. */
void regions_forget(struct regions *regions, int32_t tid, uint64_t time_ns);
/* Nothing more will be read. */
void regions_finish(struct regions *regions, uint64_t time_ns);
/* The calls that are open in the process, or with UNKNOWN_ID in any, will not be seen to end. */
void regions_abandon(struct regions *regions, int32_t pid, uint64_t time_ns, enum gap_cause cause);
/* The thread's counters, or its markers, stood still. */
void regions_throttle(struct regions *regions, int32_t tid);

/* The earliest beginning of an open call of the kind that is not before `from_ns`, or UINT64_MAX.
 */
uint64_t regions_first_open(const struct regions *regions, uint32_t kind, uint64_t from_ns);

/* After the end. */
void regions_remark(const struct regions *regions, struct findings *findings);
/* A sentence on the calls that are open; NULL if none is. */
char *regions_describe_open(const struct regions *regions, uint64_t time_ns);
