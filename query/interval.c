#include "query/interval.h"

#include "base/arithmetic.h"
#include "query/ratios.h"

#include <math.h>

struct event_total total_between(const struct event_total *earlier, const struct event_total *later)
{
	return (struct event_total){
		.known = later->known,
		.count = subtract_or_zero(later->count, earlier->count),
		.running_ns = subtract_or_zero(later->running_ns, earlier->running_ns),
		.expected_ns = subtract_or_zero(later->expected_ns, earlier->expected_ns),
		.throttled_ns = subtract_or_zero(later->throttled_ns, earlier->throttled_ns),
	};
}

void total_add(struct event_total *sum, const struct event_total *more)
{
	sum->known |= more->known;
	sum->count += more->count;
	sum->running_ns += more->running_ns;
	sum->expected_ns += more->expected_ns;
	sum->throttled_ns += more->throttled_ns;
}

struct interval_amount interval_amount_of(const struct event_total *total)
{
	double coverage = total->known ? total_coverage(total) : 0;
	/* What was counted is never hidden. Throttled, it may have stopped or run ahead. */
	if ((coverage == 0 && total->count) || (total->known && total_was_throttled(total)))
		coverage = NAN;
	return (struct interval_amount){
		total->count, total->running_ns, coverage,
		is_much_throttled(total->known && total_was_throttled(total), total_coverage(total))
	};
}

enum interval_state interval_state_of(const struct event_total *totals, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (totals[i].count || totals[i].running_ns || totals[i].expected_ns)
			return STATE_RAN;
	return STATE_IDLE;
}

struct interval_counts {
	const struct event *events;
	const struct interval_amount *amounts;
	const double *means;
};

static struct term term_in_interval(const void *context, uint32_t index)
{
	const struct interval_counts *row = context;
	const struct event *event = &row->events[index];
	const struct interval_amount *amount = &row->amounts[index];
	double count = event->scale * (row->means ? row->means[index] : estimate_of(amount));
	return (struct term){
		.count = count,
		.estimate = count,
		.group = event->leader,
		.series = amount->is_apart ? index : event->leader,
		.unavailable = !is_counted(amount),
		.partial = isnan(amount->coverage),
		.throttled = amount->throttled,
		.whole = !amount->is_sampled || amount->is_signed,
		.samples = amount->samples,
	};
}

double interval_metric(const struct metric *metric, const struct event *events,
		       const struct interval_amount *amounts, const double *means)
{
	return ratio_evaluate(metric, RATIO_OF_TASKS, term_in_interval,
			      &(struct interval_counts){ events, amounts, means });
}

double interval_ratio(uint32_t event, uint32_t base, const struct event *events,
		      const struct interval_amount *amounts)
{
	struct interval_counts row = { events, amounts };
	return ratio_of_pair(term_in_interval(&row, event), term_in_interval(&row, base));
}
