#include "query/ratios.h"

#include "base/arithmetic.h"

#include <math.h>

/* It allows as much error as chance does with METRIC_SAMPLES_MIN. */
static const double PLACED_RATIO_MIN = 0.8;

/* What holds of a metric's terms. */
struct terms {
	bool one_group, one_series, all_whole, all_sampled;
	bool any_estimated, any_partial, any_throttled, any_holes;
	double least_placed, most_placed;
};

static const struct terms NO_TERMS = { true, true, true, true, .least_placed = 1 };

static inline void add_term(struct terms *terms, const struct term *first, const struct term *term)
{
	terms->one_group &= term->group == first->group && term->group != NO_SERIES;
	terms->one_series &= term->series == first->series && term->series != NO_SERIES;
	terms->all_whole &= term->whole;
	terms->all_sampled &= term->samples >= METRIC_SAMPLES_MIN;
	terms->any_estimated |= term->estimated;
	terms->any_partial |= term->partial;
	terms->any_throttled |= term->throttled;
	terms->any_holes |= term->has_holes;
	/* These pass over NaN. */
	terms->least_placed =
		term->placed < terms->least_placed ? term->placed : terms->least_placed;
	terms->most_placed = term->placed > terms->most_placed ? term->placed : terms->most_placed;
}

static bool terms_match(const struct terms *terms, enum ratio_scope scope)
{
	if (terms->any_partial && !terms->one_group)
		return false;
	/* Of a throttled event, only the readouts between throttles match those of another event.
	 */
	if (terms->any_throttled && !(scope == RATIO_OF_CODE && terms->one_series))
		return false;
	/* The counts cover one and the same stretch of work, however few samples fell in it. */
	if ((scope != RATIO_OF_CODE && terms->one_series) ||
	    (scope == RATIO_OF_TASKS && terms->all_whole))
		return true;
	/* In short tasks a rare event is mostly tail, so every function has too little of it. */
	bool tails_are_alike = terms->least_placed >= PLACED_RATIO_MIN * terms->most_placed;
	return terms->all_sampled &&
	       (terms->one_series ||
		(!terms->any_holes && (scope == RATIO_OF_TASKS || tails_are_alike)));
}

double ratio_evaluate(const struct metric *metric, enum ratio_scope scope,
		      struct term (*term_of)(const void *context, uint32_t event),
		      const void *context)
{
	double counts[EVENTS_MAX], estimates[EVENTS_MAX]; /* only those that it reads are set */
	struct terms terms = NO_TERMS;
	struct term first = { 0 };
	vector_for_each(event, &metric->events) {
		struct term term = term_of(context, *event);
		if (term.unavailable)
			return NAN;
		if (event == metric->events.items)
			first = term;
		counts[*event] = term.count;
		estimates[*event] = term.estimate;
		add_term(&terms, &first, &term);
	}
	/* With one event it is no ratio, but the count in another unit. */
	if (metric->events.count > 1 && !terms_match(&terms, scope))
		return NAN;
	return formula_evaluate(&metric->steps, !metric->events.count ? NULL
						: terms.any_estimated && !terms.one_group
							? estimates
							: counts);
}

double ratio_of_pair(struct term part, struct term whole)
{
	struct terms terms = NO_TERMS;
	add_term(&terms, &part, &part);
	add_term(&terms, &part, &whole);
	if (part.unavailable || whole.unavailable || !terms_match(&terms, RATIO_OF_TASKS))
		return NAN;
	return terms.one_group ? part.count / whole.count : part.estimate / whole.estimate;
}

bool is_much_throttled(bool throttled, double coverage)
{
	return throttled && !(coverage >= 1 - 1.0 / METRIC_SAMPLES_MIN);
}

bool is_below_limit(double count, double total, double least_share)
{
	return !(count != 0 && fabs(count) >= least_share * fabs(total));
}

bool metric_is_estimated(const struct profile *profile, const struct metric *metric)
{
	bool estimated = false, apart = false;
	vector_for_each(index, &metric->events) {
		const struct profile_event *event = &profile->events.items[*index];
		estimated |= event->estimated;
		apart |= event->leader == NO_SERIES ||
			 event->leader != profile->events.items[*metric->events.items].leader;
	}
	return estimated && apart;
}

bool metric_is_approximate(const struct profile *profile, const struct metric *metric)
{
	vector_for_each(event, &metric->events)
		if ((metric->carried && metric->events.count > 1 &&
		     profile->events.items[*event].estimated) ||
		    profile->events.items[*event].is_weighed)
			return true;
	return metric_is_estimated(profile, metric);
}

bool is_event_of_set(const struct profile *profile, uint32_t event)
{
	vector_for_each(metric, &profile->metrics)
		vector_for_each(read, &metric->events)
			if (metric->carried && *read == event)
				return true;
	return false;
}

struct row_in_profile {
	const struct profile *profile;
	const struct profile_row *row;
	enum ratio_scope scope;
};

/* Whether the row holds all of the event's count for its tasks, or so nearly as not to matter. */
static bool is_whole(const struct profile *profile, const struct profile_row *row, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	const struct amount *amount = &row->amounts[index];
	if (profile->cut_in_time && (row->key || !event->total_from_kernel))
		return false;
	if (event->total_from_kernel && !(row->key && sort_is_by_task(&profile->sort)))
		return true;
	/* A task that has samples may have left its last counts in a tail with no task. */
	return row->has_tail &&
	       (!amount->samples || (event->total_from_kernel &&
				     event->taskless <= amount->count / METRIC_SAMPLES_MIN));
}

/* Each event's samples are in chunks of their own, so a cut or damage may take one event's only. */
bool event_lacks_own_chunks(const struct profile *profile, const struct profile_event *event)
{
	return !profile->complete && event->mismatch > event->accounted / METRIC_SAMPLES_MIN;
}

static bool lacks_chunks(const struct profile *profile, const struct profile_event *event)
{
	return event_lacks_own_chunks(profile, event) ||
	       event->gap_by_cause[GAP_DAMAGED] >
		       (event->sampled + event->gap + event->tail) / METRIC_SAMPLES_MIN;
}

static struct term term_in_row(const void *context, uint32_t index)
{
	const struct row_in_profile *at = context;
	const struct profile *profile = at->profile;
	const struct profile_event *event = &profile->events.items[index];
	const struct amount *amount = &at->row->amounts[index];
	double count = event->scale * count_as_real(event->kind, amount->count);
	return (struct term){
		.count = count,
		.estimate = event->estimated ? event->scale * amount_estimate(amount) : count,
		.group = event->leader,
		.series = at->scope == RATIO_OF_TASKS && profile->follows_leaders &&
					  (profile->filtered || profile->cut_in_time)
				  ? event->leader
				  : event->placed_by,
		.unavailable = row_lacks_count(profile, at->row, index),
		.estimated = event->estimated,
		.throttled = is_much_throttled(event->throttled, event->coverage),
		/* A level needs no samples to be known at the end of a stretch. */
		.whole = at->scope == RATIO_OF_TASKS &&
			 (event->kind == EVENT_KIND_SIGNED || is_whole(profile, at->row, index)),
		.samples = amount->samples,
		.has_holes = lacks_chunks(profile, event),
		.placed = event->kind == EVENT_KIND_SIGNED
				  ? NAN
				  : 1 - (double)event->tail /
						    (double)profile->total.amounts[index].count,
	};
}

double row_metric(const struct profile *profile, const struct profile_row *row,
		  const struct metric *metric)
{
	enum ratio_scope scope = profile->lacks_code ? RATIO_OF_CODE : RATIO_OF_TASKS;
	if (row->key && sort_is_by_code(&profile->sort))
		scope = row->key->kind == READOUT_SAMPLE ? RATIO_OF_CODE : RATIO_OF_REST;
	return ratio_evaluate(metric, scope, term_in_row,
			      &(struct row_in_profile){ profile, row, scope });
}

static uint32_t core_kinds_named(const struct description *description, const char *name)
{
	vector_for_each(event, &description->events)
		if (event->core_kinds && !strcmp(event->name, name))
			return event->core_kinds;
	return 0;
}

/* A sum covers the kinds of all its terms, so one event for each kind matches a generic one. */
static bool divides_across_kinds(const formula *steps, const uint32_t *kinds_by_event)
{
	AUTO_FREE uint32_t *stack = xcalloc(steps->count, sizeof(*stack));
	size_t depth = 0;
	vector_for_each(step, steps) {
		if (step->operation == 'n' || step->operation == 'e') {
			stack[depth++] = step->operation == 'e' ? kinds_by_event[step->event] : 0;
			continue;
		}
		int operands = step->operation == '~' ? 1 : step->operation == '?' ? 3 : 2;
		for (; operands > 1; operands--) {
			uint32_t right = stack[--depth], *left = &stack[depth - 1];
			if (step->operation == '/' && *left && right && *left != right)
				return true;
			*left |= right;
		}
	}
	return false;
}

struct error *metrics_of_recording(metric_vector *metrics, const string_vector *event_names,
				   const struct description *description,
				   const string_vector *typed)
{
	TRY(metrics_init(metrics, event_names, &description->formulas, typed));
	AUTO_FREE uint32_t *kinds = xcalloc(event_names->count, sizeof(*kinds));
	for (size_t event = 0; event < event_names->count; event++)
		kinds[event] = core_kinds_named(description, event_names->items[event]);
	/* Every evaluator, the page's too, gives no value after a division by zero. */
	static const struct step by_zero[] = { { 'n', .number = 0 }, { '/' } };
	vector_for_each(metric, metrics)
		if (divides_across_kinds(&metric->steps, kinds))
			vector_append(&metric->steps, by_zero, ARRAY_SIZE(by_zero));
	return NULL;
}
