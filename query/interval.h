/* One row of counts over a stretch of time, live or from a recording. */
#pragma once

#include "base/metric.h"
#include "ledger/account/account.h"

/* What one event counted in one row. */
struct interval_amount {
	uint64_t count;
	uint64_t running_ns; /* for INTERVALS_PERF */
	/* The share of the time that it counted: 0 makes `count` null, NaN is some unknown part. */
	double coverage;
	bool throttled; /* so much that it is no match for another event's count */
	bool is_sampled; /* it is the sum of some readouts, rather than read from the counter */
	uint64_t samples; /* among those */
	bool is_apart; /* they are its own, and not its leader's */
	bool is_signed; /* the count is a change, in two's complement */
	double standard_error; /* of a mean over runs, as a share of it */
};

/* What a counter counted between two of its readings. */
struct event_total total_between(const struct event_total *earlier,
				 const struct event_total *later);
void total_add(struct event_total *sum, const struct event_total *more);
struct interval_amount interval_amount_of(const struct event_total *total);

enum interval_state {
	STATE_RAN,
	STATE_IDLE,
	STATE_LATE,
	STATE_OFF, /* counting was switched off for some or all of it */
};

/* Of each field from `cpu` to `object`, the layout says whether it is shown. */
struct interval {
	uint64_t elapsed_ns; /* at its end */
	uint64_t interval_ns;
	enum interval_state state;
	const struct interval_amount *amounts; /* one for each event */
	int32_t cpu, tid;
	const char *symbol, *object; /* of its hottest function, or NULL */
	/* One thread's share of the next row that is not a part, or else of the total. */
	bool is_part;
	char comm[COMM_BYTES]; /* of a part */
	uint64_t runs; /* if it is the mean of several; else 0 */
	double standard_error; /* then, of `interval_ns` */
};

/* STATE_IDLE if nothing was counted, and no counter ran or waited to. */
enum interval_state interval_state_of(const struct event_total *totals, size_t count);

static inline bool is_counted(const struct interval_amount *amount)
{
	return amount->coverage != 0;
}

static inline bool is_estimated(const struct interval_amount *amount)
{
	return coverage_gives_estimate(amount->coverage);
}

/* The count that full coverage would have given; the count itself if that is not known. */
static inline double estimate_of(const struct interval_amount *amount)
{
	double count = amount->is_signed ? (double)(int64_t)amount->count : (double)amount->count;
	return count / (is_estimated(amount) ? amount->coverage : 1);
}

/* From estimates, where there are some; or from `means`, unless that is NULL. NaN if unknown. */
double interval_metric(const struct metric *metric, const struct event *events,
		       const struct interval_amount *amounts, const double *means);
/* The same rule, for one event over another. */
double interval_ratio(uint32_t event, uint32_t base, const struct event *events,
		      const struct interval_amount *amounts);
