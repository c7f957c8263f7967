/* perf_event_open, and what its refusals mean. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	/* Newer than some of the kernel headers that the project builds with. */
	FORMAT_LOST = 1 << 4,
	NO_FD = -1,
	ANY_CPU = -1,
	ANY_TASK = -1,
	OWN_TASK = 0,
};

/* Whose work an event counts. */
struct place {
	int32_t task; /* a tid, ANY_TASK, OWN_TASK, or with `is_cgroup` a descriptor */
	int32_t cpu;
	bool is_cgroup;
};

/* The descriptor, or -1 with errno set. */
int open_event(const struct perf_event_attr *attr, struct place place, int group_fd);
/* An event that counts nothing and that any user may open. It starts disabled. */
struct perf_event_attr dummy_attributes(void);
/* By its number, for those that older headers have no name for. */
void set_attribute_flag(struct perf_event_attr *attr, unsigned number);
/* In the records of maps. */
void ask_for_build_ids(struct perf_event_attr *attr);
struct perf_event_attr switch_sampler_attributes(void);
bool counts_switches(const struct perf_event_attr *attr);

/* Why the kernel refused with EACCES, EPERM or ENOSYS, and the remedy. The caller frees it. */
char *explain_refusal(int os_error, const struct perf_event_attr *attr, struct place place);
/* Why a breakpoint was refused, if it was for want of a register; else NULL. */
const char *explain_breakpoint(int os_error, const struct perf_event_attr *attr);
/* Why a machine may have no hardware counters at all. */
const char *explain_missing_pmu(void);

/* Raises the soft limit to the hard one, since each counter takes a file and each ring is locked.
 */
void raise_limit(int resource);
