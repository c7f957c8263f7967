/* When a metric has a value: the one rule of every view. */
#pragma once

#include "query/profile.h"

#define NO_SERIES UINT32_MAX

/* One event's count in the row that a metric is wanted for. */
struct term {
	double count, estimate; /* in the event's unit */
	uint32_t group; /* its leader; NO_SERIES if there is no one */
	uint32_t series; /* the event whose readouts it is summed from; the same */
	bool unavailable;
	bool estimated; /* it counted for a known part of the time */
	bool partial; /* or for an unknown part */
	bool throttled; /* so much that it is no match for another event's count */
	bool whole; /* it is all that the row's tasks counted in the row's time */
	/* These matter only where the counts are not of one and the same stretch of work. */
	uint64_t samples;
	bool has_holes; /* its recording lacks chunks of it */
	double placed; /* the share of its total that is not tail */
};

enum ratio_scope {
	RATIO_OF_TASKS, /* a total, a task or a stretch of time */
	RATIO_OF_REST, /* gaps or tails */
	RATIO_OF_CODE,
};

/* NaN where it rests on too few samples or on counts that do not match, or divides by zero. */
double ratio_evaluate(const struct metric *metric, enum ratio_scope scope,
		      struct term (*term_of)(const void *context, uint32_t event),
		      const void *context);
/* The same for one term over another, in a row of tasks. */
double ratio_of_pair(struct term part, struct term whole);
/* For so much of the time that its total is no match for another event's. */
bool is_much_throttled(bool throttled, double coverage);

/* A cut or damage took a notable part of a member's readouts, or of its leader's. */
bool event_lacks_own_chunks(const struct profile *profile, const struct profile_event *event);
/* For --percent-limit: a row goes to [other] only if this holds of every event. */
bool is_below_limit(double count, double total, double least_share);

double row_metric(const struct profile *profile, const struct profile_row *row,
		  const struct metric *metric);
/* Its events counted at different times, so it is worked out from their estimates. */
bool metric_is_estimated(const struct profile *profile, const struct metric *metric);
/* That, or it is a set's ratio and stands for more time than its group counted: it gets a ~. */
bool metric_is_approximate(const struct profile *profile, const struct metric *metric);
/* A formula of a metric set reads it. */
bool is_event_of_set(const struct profile *profile, uint32_t event);

/* As metrics_init(). A ratio of events that counted on different kinds of core gets no value. */
struct error *metrics_of_recording(metric_vector *metrics, const string_vector *event_names,
				   const struct description *description,
				   const string_vector *typed) MUST_USE;
