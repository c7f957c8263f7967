/* What the slowest calls of a region have more of than the rest, as means for one call. */
#pragma once

#include "query/conclusions.h"
#include "query/dataset.h"

enum call_class {
	CALLS_SLOW,
	CALLS_REST,
	CALL_CLASSES,
};

struct outlier_row {
	const struct row_key *key; /* NULL for the total */
	struct hot_amount *amounts[CALL_CLASSES]; /* sums, one for each event */
	bool is_doubtful; /* it is no code, or its counts may be those of other code */
};

/* The calls of one class, by their own exact readings. */
struct class_of_calls {
	struct filter filter; /* a shallow copy */
	struct profile profile;
	uint64_t calls, length_ns;
	uint64_t on_cpu_ns; /* 0 unless the calls have a clock */
	bool has_stacks, has_waits;
};

/* All zeros is an empty one. */
struct outliers {
	struct class_of_calls classes[CALL_CLASSES];
	struct query query; /* that of the slow calls */
	struct outlier_row total;
	VECTOR(struct outlier_row) rows; /* the largest excess of the main event first */
	struct conclusions conclusions;
	struct string_table keys;
	struct arena arena;
};

void outliers_deinit(struct outliers *outliers);
/* The query's filter names the region. Unless it says which calls are slow, the top 1% are. */
struct error *outliers_find(struct outliers *outliers, struct dataset *dataset,
			    const struct query *query) MUST_USE;

/* It has the events, the sort and the findings. */
static inline const struct profile *outliers_profile(const struct outliers *outliers)
{
	return &outliers->classes[CALLS_SLOW].profile;
}

/* NaN if the class has no calls, or the event was not counted. */
double outlier_mean(const struct outliers *outliers, const struct outlier_row *row,
		    enum call_class class, size_t event);

static inline double outlier_excess(const struct outliers *outliers, const struct outlier_row *row,
				    size_t event)
{
	return outlier_mean(outliers, row, CALLS_SLOW, event) -
	       outlier_mean(outliers, row, CALLS_REST, event);
}

/* The part of the main event's excess that is waiting, or NaN if it has none. */
double outlier_waiting(const struct outliers *outliers, const struct outlier_row *row);
/* Adds `row` to `sum`, whose amounts are taken from `arena` if it has none. */
void outlier_row_add(struct outlier_row *sum, const struct outlier_row *row, size_t events,
		     struct arena *arena);
