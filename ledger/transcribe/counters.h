/* What the kernel's event ids stand for, and the ledger's readings that their records make. */
#pragma once

#include "base/map.h"
#include "format/kernel_record.h"
#include "ledger/account/ledger.h"
#include "ledger/transcribe/boundaries.h"

enum counter_role {
	COUNTER_EVENT, /* one of the description's events */
	COUNTER_EXITS, /* a dummy member whose READ records hold a task's last values */
	COUNTER_SWITCHES, /* a member that samples at each task switch, to cut the stream there */
	COUNTER_MARKER, /* a member that samples where a region begins or ends */
	COUNTER_SYSCALL_DETAILS, /* samples what the arguments of a system call point to */
	COUNTER_HEAP, /* samples the stack of each block that the heap's sampler picks */
	COUNTER_EXTRA_CLOCK, /* a member that samples for its leader while tasks are short */
	COUNTER_SIDE_BAND, /* reports maps and tasks */
	COUNTER_WAITS, /* reports task switches */
	COUNTER_WAIT_ENDS, /* the same on a CPU that is not measured, where a wait may yet end */
	COUNTER_WAKINGS, /* samples each wake-up */
	COUNTER_WAIT_STACKS, /* samples the stack at each task switch */
	COUNTER_KERNEL_WAITS, /* in its place where the sleep is uninterruptible, as for a disk */
};

/* Where the fields of sched_waking lie in its raw data, which differs between kernels. */
struct waking_offsets {
	uint32_t flags, tid;
};

/* Records that the recorder makes, beside the kernel's. */
enum {
	RECORD_SWITCHED = 1 << 16, /* counting goes on, or with an `amount` of 0 off */
	RECORD_RING_CLOSED, /* that of the record's counter, as its thread has ended */
	RECORD_COMMAND_LINE, /* as read from /proc */
	RECORD_FUNCTION, /* of an interpreter: see interpreted.h */
	RECORD_FRAMES,
	RECORD_STOPPED, /* the thread is stopped, so that those can be read */
	RECORD_OF_WAITS, /* and those after it: see waits.h */
};

/* What each value in a counter's records is. A group's order is fixed, so it is learnt once. */
struct value_order {
	uint64_t ids; /* a hash of those that it was learnt from */
	uint8_t places[GROUP_EVENTS_MAX]; /* a column, or what else the value is */
};

/* What the kernel's id of an opened event stands for. */
struct counter {
	uint64_t id;
	enum counter_role role;
	uint32_t event; /* for a helper in a group, the group's leader */
	uint32_t instance; /* the same for a group's counters, and for its members' copies */
	uint32_t ring; /* where that group's samples go, numbered from 0 */
	int32_t cpu; /* the one that it is bound to, or UNKNOWN_ID */
	uint64_t opened_ns; /* 0 if unknown */
	bool inherited;
	bool is_head, is_sibling; /* in the kernel's group; neither for a copy, or if unknown */
	bool exits_reported; /* READ records will come for the tasks of this group */
	bool fires_at_switches;
	bool stops_thread; /* at each sample, for an interpreter's frames */
	bool reports_next_period; /* see struct reading */
	struct value_order *order; /* for the thread that has its ring; NULL outside a table */
	struct kernel_layout layout;
	struct marker marker;
	struct waking_offsets waking;
};

static inline bool counter_samples_event(const struct counter *counter)
{
	return counter->role == COUNTER_EVENT || counter->role == COUNTER_EXTRA_CLOCK;
}

static inline bool counter_is_for_waits(const struct counter *counter)
{
	return counter->role >= COUNTER_WAITS;
}

/* All zeros is an empty table. */
struct counters {
	VECTOR(struct counter *) list;
	u32_vector vacant; /* places in it */
	struct map by_id;
	struct arena arena;
};

void counters_deinit(struct counters *counters);
void counters_add(struct counters *counters, const struct counter *counter);
/* Forgets those of a ring that will give no more records. */
void counters_retire(struct counters *counters, uint32_t ring);
/* NULL if unknown. The counter never moves. */
const struct counter *counters_find(const struct counters *counters, uint64_t id);

/* The reading of a sample or a READ record, with no values yet. */
struct reading reading_of(const struct counter *counter, const struct kernel_record *record);
/* That of a throttle record. One from a head that never samples stands for the group's sampler. */
struct reading throttle_reading_of(const struct description *description,
				   const struct counter *counter,
				   const struct kernel_record *record);
/*
 * That of a record with values, which `arranged` gets in the order of the `width` events from
 * `counter->event` on. One that is absent, as an unavailable member is, gets 0.
 */
struct reading reading_with_values(const struct counters *counters, const struct counter *counter,
				   const struct kernel_record *record, uint32_t width,
				   uint64_t *arranged);
/* How many markers those values have counted. */
uint64_t count_markers(const struct counters *counters, const struct counter *counter,
		       const struct kernel_values *values);
