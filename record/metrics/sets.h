/* Metric sets: events and the formulas over them, for each family of CPU, read from text. */
#pragma once

#include "base/error.h"
#include "record/events/vendor.h"

struct metric_set {
	const char *name;
	const char *origin; /* FILE:LINE, for messages */
	string_vector events; /* each as for -e. The first leads every group */
	bool by_leader; /* they were written with :S */
	string_vector formulas, formula_origins;
};

/* Those of one CPU. All zeros is an empty one. */
struct metric_sets {
	struct vendor_cpu cpu;
	VECTOR(struct metric_set) list;
	VECTOR(struct metric_set) for_others; /* other CPUs': only their names and origins */
	string_vector constants; /* each #NAME=VALUE */
	struct arena arena;
};

void metric_sets_deinit(struct metric_sets *sets);

/* `model` NULL is this machine. The sets of `files` go before ours. */
struct error *metric_sets_load(struct metric_sets *sets, const char *model,
			       const string_vector *files) MUST_USE;
struct error *metric_sets_parse(struct metric_sets *sets, const char *text, const char *source)
	MUST_USE;
struct error *metric_sets_find(const struct metric_sets *sets, const char *name,
			       const struct metric_set **set) MUST_USE;

/* What a recording keeps of -M, for the commands that it suggests. Its events begin at `first`. */
const char *metric_sets_request(struct arena *arena, size_t first, const string_vector *files,
				const string_vector *names);
