/*
 * One thread's running counts. An inherited group has a copy for each CPU, so they are the sum of
 * those copies, each as it was read when the thread last left that CPU.
 */
#pragma once

#include "format/kernel_record.h"
#include "ledger/account/ledger.h"

struct copy_of_group {
	uint32_t instance;
	uint64_t hits, enabled_ns, running_ns;
	uint64_t all_running_ns; /* the thread's, when this copy was last read */
};

/* All zeros is a new thread's. */
struct thread_counts {
	u64_vector totals;
	uint64_t hits; /* markers that the kernel counted, lost ones too */
	uint64_t breaks; /* two totals are comparable if this is the same for both */
	VECTOR(struct copy_of_group) copies;
	u64_vector values; /* of each copy */
	size_t current;
	bool is_switched_out;
	uint64_t running_ns;
};

void thread_counts_deinit(struct thread_counts *counts);

enum read_occasion {
	READ_AT_MARKER,
	READ_AT_SWITCH,
	READ_AT_EXIT,
};

/* A reading of the thread's group. */
struct thread_reading {
	const struct reading *reading;
	const struct kernel_values *raw;
	uint64_t hits; /* of markers, in this copy of the group */
	enum read_occasion occasion;
};

/* False if markers were lost since the copy's last reading. */
bool thread_counts_advance(struct thread_counts *counts, uint32_t width,
			   const struct thread_reading *read);
/* After a copy's last reading. */
void thread_counts_drop_current(struct thread_counts *counts, uint32_t width);
