/* The four shares of a core's slots, as a bar and as a sentence. */
#pragma once

#include "query/profile.h"

enum {
	TOPDOWN_BAR_WIDTH = 20,
};

/* Where the values of one row come from. */
struct metric_row {
	const metric_vector *metrics;
	double (*value_of)(const void *table, const void *row, const struct metric *metric);
	const void *table, *row;
	/* NULL if none ever is. */
	bool (*is_approximate)(const void *table, const void *row, const struct metric *metric);
};

double metric_of_profile(const void *profile, const void *row, const struct metric *metric);
bool is_approximate_in_profile(const void *profile, const void *row, const struct metric *metric);
#define METRICS_OF_ROW(profile, row)                                                               \
	((struct metric_row){ &(profile)->metrics, metric_of_profile, profile, row,                \
			      is_approximate_in_profile })

extern const char topdown_key[];

bool has_topdown(const metric_vector *metrics);
/* From 1, in the order of the bar; 0 for any other metric. */
unsigned topdown_part(const struct metric *metric);
/* A dash unless all four are known, and could be shares of one whole. After a ~ if one has it. */
struct short_text topdown_bar(const struct metric_row *row);
/* What limits the program, and what to record next; NULL if there is no bar. The caller frees it.
 */
char *topdown_verdict(const struct metric_row *row);
