/* What is kept of each run while a comparison is built, and the steps that build it. */
#pragma once

#include "query/events.h"
#include "query/remarks.h"
#include "query/working_counters.h"
#include "report/compare/comparison.h"
#include "report/compare/inventory.h"

/* One of the comparison's events in one run. */
struct run_event {
	bool counted, user_only;
	bool is_exact; /* every occurrence is a sample */
	double total;
	double total_resolution; /* one sample, unless the kernel counted the total */
	double factor; /* from a count to its estimate for the whole time */
	double weight; /* what one sample stands for */
	double gap_and_tail;
	uint64_t period; /* 0 unless it leads with a fixed one */
	const char *filter; /* the kernel's, or "none"; equal texts are at one address */
};

/* The count of one event in one piece of code. */
struct share {
	uint32_t code, event;
	struct measurement measured;
	bool is_unknown; /* it has no count, and that is not 0 */
};

struct run {
	const char *path;
	const char *cpu_model, *kernel, *event_names; /* equal texts are at one address */
	bool empty; /* its zeros say only that nothing was looked at */
	struct run_event *events;
	struct share *shares;
	size_t share_count;
	struct measurement *pieces; /* with --every: for each interval, one for each event */
	size_t intervals;
	uint64_t batch, round; /* 0 unless `batch` made it */
	uint64_t start_unix_ns;
};

/* The sum over a variant's runs of one event in one piece of code in one interval. */
struct interval_sum {
	uint32_t interval, event, code;
	double count;
};

struct run_set {
	string_vector files;
	VECTOR(struct run) runs;
	struct remarks remarks;
	uint64_t samples;
	/* With --every. */
	VECTOR(struct interval_sum) interval_sums;
	struct map interval_sum_by_key;
	double boundary_error;
};

struct comparison_builder {
	const struct comparison_request *request;
	struct comparison *comparison;
	VECTOR(struct run_set) sets; /* one for each variant */
	struct inventory inventory;
	struct working_counters working_counters;
	uint32_t runs_read;
	u32_vector chosen_events;
	uint32_t main_event, wall_event;
	uint32_t work_event; /* or NO_EVENT */
	struct arena arena;
};

static inline const struct variant *variant_of(const struct comparison_builder *builder,
					       const struct run_set *set)
{
	return &builder->comparison->variants.items[set - builder->sets.items];
}

/* The mean over a set's runs of a field of struct run_event. */
#define mean_over_runs(set, event, field)                                                          \
	({                                                                                         \
		double sum_ = 0;                                                                   \
		vector_for_each(run_, &(set)->runs)                                                \
			sum_ += (double)run_->events[event].field;                                 \
		sum_ / (double)(set)->runs.count;                                                  \
	})

/* A recording that has been summed, and is still open. */
struct open_run {
	struct replay *replay;
	const struct account *account;
	const uint32_t *places; /* of its events in the comparison, or NO_EVENT */
	struct run *run;
};

/* The runs of a pairing. If it is paired, those at one index are of one round. */
struct run_lineup {
	const struct run_set *sets[2];
	VECTOR(const struct run *) runs[2];
	bool paired;
};

/* NULL past the side's last. */
static inline const struct run *lineup_run(const struct run_lineup *lineup, size_t side,
					   size_t index)
{
	return index < lineup->runs[side].count ? lineup->runs[side].items[index] : NULL;
}

/* lineup.c */
void lineup_init(struct run_lineup *lineup, struct comparison_builder *builder,
		 const struct run_set *set);
void lineup_deinit(struct run_lineup *lineup);
size_t lineup_length(const struct run_lineup *lineup);
/* `of_total`: else for a part of the event's count, which is no surer than one sample. */
struct design lineup_design(const struct run_lineup *lineup, const struct comparison *comparison,
			    uint32_t event, bool of_total);

/* events.c: the first run gives the events, and each run's are matched with those. */
struct error *adopt_events(struct comparison_builder *builder, const struct profile *first)
	MUST_USE;
void place_events(const struct comparison_builder *builder, const struct description *description,
		  const struct profile *profile, u32_vector *places);
/* The events that the base and `set` have: those chosen first, or else the main one. */
struct error *share_events(struct comparison_builder *builder, const struct run_set *set,
			   u32_vector *events) MUST_USE;

/* runs.c */
/* A recording that is not whole becomes a finding, unless it is the set's only one. */
struct error *read_run(struct comparison_builder *builder, struct run_set *set, const char *path)
	MUST_USE;

/* cutting.c: adds the run to the set's intervals. */
struct error *cut_run(struct comparison_builder *builder, struct run_set *set,
		      const struct open_run *open) MUST_USE;

/* totals.c, rows.c and intervals.c: these fill a pairing. Verdicts come once it has all its rows.
 */
void compare_totals(struct comparison_builder *builder, const struct run_lineup *lineup,
		    const u32_vector *events, struct pairing *pairing);
void give_verdicts(struct comparison_builder *builder, const struct run_lineup *lineup,
		   const u32_vector *shared_events, struct pairing *pairing);
void compare_rows(struct comparison_builder *builder, const struct run_lineup *lineup,
		  const u32_vector *events, struct pairing *pairing);
void compare_intervals(struct comparison_builder *builder, const struct run_lineup *lineup,
		       const u32_vector *events, struct pairing *pairing);

/* warnings.c */
void warn_about_set(struct comparison_builder *builder, const struct run_set *set,
		    uint32_t main_event);
void warn_about_pairing(struct comparison_builder *builder, const struct run_set *set,
			const u32_vector *events, const struct pairing *pairing);
