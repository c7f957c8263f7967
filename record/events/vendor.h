/* The names that the makers of CPUs give to their cores' events, as perf spells them. */
#pragma once

#include "base/arena.h"

enum {
	FIRST_FIXED_COUNTER = 16,
};

struct vendor_core {
	unsigned number; /* in the table */
	const char *model; /* such as icelake */
	const char *pmu; /* on a hybrid CPU; else NULL */
	unsigned counters; /* general ones, for each thread */
};

/* One CPU. It has no cores if it is unknown; the big ones come first. */
struct vendor_cpu {
	const char *id; /* as in GenuineIntel-6-8F-8 or 0x00000000410fd0c0 */
	struct vendor_core cores[3];
	size_t core_count;
	bool is_intel, is_arm;
	bool has_common_names_only; /* an Arm CPU of unknown make, or with several kinds of core */
};

struct vendor_event {
	const char *name;
	uint64_t config, config1;
	uint64_t period; /* 0 if the maker gives none */
	uint32_t counters; /* a bit for each that can count it; 0 for any general one */
};

typedef VECTOR(struct vendor_event) vendor_events;

/* With `id` NULL, this machine's, unless PERF_CPUID names another as it does for perf. */
struct vendor_cpu vendor_cpu_of(struct arena *arena, const char *id);
/* False if the core has no such event. Letter case and - for _ make no difference. */
bool vendor_find(struct arena *arena, const struct vendor_core *core, const char *name,
		 struct vendor_event *event);
void vendor_list(struct arena *arena, const struct vendor_core *core, vendor_events *events);
