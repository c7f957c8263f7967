/*
 * Pairs markers into calls. Each marker reads its thread's counters, so a call's counts are the
 * difference of two readings. What cannot be paired for certain is handed out as inexact.
 */
#pragma once

#include "base/string_table.h"
#include "ledger/account/findings.h"
#include "ledger/transcribe/counters.h"
#include "symbols/unwind/machine.h"

/* As sample_regs_user. */
uint64_t marker_registers(const struct machine *machine);

/* `counts` has the group's, and then the call's length in nanoseconds. */
struct call {
	struct origin origin; /* with no comm */
	uint64_t end_ns;
	enum gap_cause cause; /* why it is inexact; its counts are then 0 */
	bool is_recursive; /* it lies within another call of its name */
	const uint64_t *counts;
	uint32_t kind; /* its place among the description's */
	struct field_values values;
};

/* All zeros, apart from the first five, is a new one. */
struct regions {
	const struct machine *machine;
	uint32_t width;
	void (*name)(void *context, const struct region_record *region); /* before its first use */
	void (*take)(void *context, const struct call *call);
	void *context;
	struct string_table names;
	struct map by_name_and_parent;
	VECTOR(struct marked_thread) threads;
	struct map by_tid, hits_by_instance;
	uint64_t stale_calls; /* that stayed open after their true end */
};

void regions_deinit(struct regions *regions);

/* The innermost that the thread is in, or 0. */
uint32_t regions_current(const struct regions *regions, int32_t tid);
/* `hits`: how many markers the kernel has counted in the reading's group, this one included. */
void regions_mark(struct regions *regions, const struct marker *marker,
		  const struct kernel_record *record, const struct reading *reading, uint64_t hits);
/* The thread's last reading. */
void regions_end_thread(struct regions *regions, const struct reading *reading, uint64_t hits);
/* The calls that are open in the process, or with UNKNOWN_ID in any, will not be seen to end. */
void regions_abandon(struct regions *regions, int32_t pid, uint64_t time_ns, enum gap_cause cause);
/* The thread's counters, or its markers, stood still. */
void regions_throttle(struct regions *regions, int32_t tid);

/* After the end. */
void regions_remark(const struct regions *regions, struct findings *findings);
/* A sentence on the calls that are open; NULL if none is. */
char *regions_describe_open(const struct regions *regions, uint64_t time_ns);
