/* The kernel's descriptions of PMUs. SYSFS_PATH moves the root, as it does for perf. */
#pragma once

#include "base/arena.h"

/* The folder of all PMUs, followed by the formatted text. It lives in `arena`. */
const char *pmu_path(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* The text of a file in a PMU's folder, or NULL. */
const char *pmu_read(struct arena *arena, const char *pmu, const char *file);

/* Adds the names in a folder, sorted, leaving out those that start with a dot. */
void list_folder(struct arena *arena, const char *path, string_vector *names);
/* The folder's own spelling of a name, or NULL. */
const char *find_in_folder(struct arena *arena, const char *path, const char *typed);

enum {
	/* Where a generic hardware event names its PMU on a hybrid CPU. */
	PMU_TYPE_SHIFT = 32,
};

/* A PMU's own code for a generic event. */
struct generic_code {
	uint32_t type;
	uint64_t config, code;
};

struct core_kind {
	uint32_t type; /* of its PMU */
	const char *cpus, *pmu;
	/* Only where the kernel does not let a generic event name this PMU. */
	const struct generic_code *codes;
	size_t code_count;
};

typedef VECTOR(struct core_kind) core_kinds;

/* One for each kind of core that has a PMU. */
void add_core_pmus(struct arena *arena, core_kinds *kinds);
/* One for each kind of core on a hybrid CPU; none on any other. */
void find_core_kinds(struct arena *arena, core_kinds *kinds);
bool has_core_pmu(void);
