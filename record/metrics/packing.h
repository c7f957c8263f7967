/* Puts the events of metric sets into groups that fit, and each formula's into one if it can. */
#pragma once

#include "base/metric.h"
#include "record/metrics/sets.h"

enum {
	PACKED_EVENTS_MAX = 30,
};

struct packed_group {
	const char *events[PACKED_EVENTS_MAX];
	size_t count;
	bool by_leader;
};

struct packed_formula {
	const char *name, *origin;
	const char *text; /* over the names that its set gave the events */
	bool percent;
	formula steps; /* an event is its group times PACKED_EVENTS_MAX, plus its place in that */
};

/* The caller sets the first two. */
struct packing {
	/* Why that group cannot count, or NULL. */
	struct error *(*try_group)(void *context, const struct packed_group *group);
	void *context;
	VECTOR(struct packed_group) groups;
	VECTOR(struct packed_formula) formulas;
	struct arena arena;
};

void packing_deinit(struct packing *packing);

/* The set must outlive the packing. */
struct error *packing_add(struct packing *packing, const struct metric_sets *sets,
			  const struct metric_set *set) MUST_USE;
/* As for -e. It lives in `arena`. */
const char *packed_group_text(struct arena *arena, const struct packed_group *group);
/*
 * Adds each formula as NAME=EXPRESSION, and refuses one that a reader would leave out. `names` end
 * with those of the groups' events, one group after another; NULL for those that the sets gave.
 */
struct error *packing_print_formulas(const struct packing *packing, const string_vector *names,
				     struct arena *arena, string_vector *formulas) MUST_USE;

/* A `try_group` for a struct vendor_cpu that is not at hand, with its NMI watchdog on. */
struct error *try_group_on_paper(void *cpu, const struct packed_group *group);
