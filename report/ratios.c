#include "report/ratios.h"

#include <math.h>

static const struct profile_event *operand(const struct profile *profile,
					   const struct metric *metric, size_t i)
{
	return &profile->events.items[metric->events.items[i]];
}

bool metric_is_estimated(const struct profile *profile, const struct metric *metric)
{
	bool estimated = false, apart = false;
	for (size_t i = 0; i < metric->events.count; i++) {
		const struct profile_event *event = operand(profile, metric, i);
		estimated |= event->estimated;
		apart |= event->leader == UINT32_MAX ||
			 event->leader != operand(profile, metric, 0)->leader;
	}
	return estimated && apart;
}

static bool share_readouts(const struct profile *profile, const struct metric *metric)
{
	for (size_t i = 1; i < metric->events.count; i++) {
		uint32_t placed_by = operand(profile, metric, i)->placed_by;
		if (placed_by == UINT32_MAX || placed_by != operand(profile, metric, 0)->placed_by)
			return false;
	}
	return true;
}

/* The counts cover one and the same stretch of work, however few samples fell in it. */
static bool is_exact(const struct profile *profile, const struct profile_row *row,
		     const struct metric *metric)
{
	if (row->key && sort_is_by_code(&profile->sort))
		return row->key->kind != READOUT_SAMPLE && share_readouts(profile, metric);
	bool whole = !row->key;
	for (size_t i = 0; i < metric->events.count; i++)
		whole &= operand(profile, metric, i)->total_from_kernel;
	return whole || (row->has_tail && !profile->cut_in_time) || share_readouts(profile, metric);
}

double row_metric(const struct profile *profile, const struct profile_row *row,
		  const struct metric *metric)
{
	bool exact = is_exact(profile, row, metric);
	bool estimated = metric_is_estimated(profile, metric);
	double values[EVENTS_MAX]; /* only those that the metric reads are set */
	vector_for_each(index, &metric->events) {
		const struct profile_event *event = &profile->events.items[*index];
		const struct amount *amount = &row->amounts[*index];
		if (event->unavailable || (!exact && amount->samples < METRIC_SAMPLES_MIN))
			return NAN;
		values[*index] = event->scale *
				 (estimated ? amount_estimate(amount) : (double)amount->count);
	}
	return metric_evaluate(metric, metric->events.count ? values : NULL);
}
