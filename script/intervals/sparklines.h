/* A picture of each event and metric over the rows, in memory that does not grow with them. */
#pragma once

#include "script/intervals/interval.h"

struct sparkline_sum {
	double estimate;
	double slots; /* for which the event was counted, over all CPUs */
};

/* A slot is the place of one row of the usual length. All zeros is an empty picture. */
struct sparklines {
	VECTOR(struct sparkline_sum) sums; /* one for each event, bucket by bucket */
	uint64_t origin_ns, slots;
	unsigned halvings; /* a bucket holds 2 to this power of slots */
};

void sparklines_deinit(struct sparklines *sparklines);

void sparklines_add(struct interval_printer *printer, const struct interval *row);
void sparklines_print(struct interval_printer *printer, const struct interval *total);
