/* No count is known for these, but what limits the work is. */
#include "report/machine/trials.h"

#include "query/dataset.h"
#include "query/ratios.h"
#include "query/topdown.h"

#include <math.h>

enum {
	STEPS = 6000000,
};

/* Shares may lack this much of a whole, unless a second thread of the core has it. */
static const double SUM_ERROR_MAX = 0.1;

static const struct set_trial {
	const char *name, *set;
	enum known_work work;
	const char *metrics[2]; /* the first of these that the set has is judged */
	double least;
} set_trials[] = {
	{ "top-down: memory", "topdown", WORK_CHASE, { "backend-bound", "backend-stalled" }, 0.4 },
	{ "top-down: guesses", "topdown", WORK_COIN, { "bad-speculation" }, 0.15 },
	{ "cache", "cache", WORK_CHASE, { "l1d-mpki", "l1-mpki" }, 10 },
	{ "branch", "branch", WORK_COIN, { "branch-mpki" }, 10 },
	{ "tlb", "tlb", WORK_CHASE, { "dtlb-mpki" }, 3 },
};

static const char *find_wrong_sum(struct arena *arena, const struct profile *profile,
				  const struct description *description)
{
	double sum = 0;
	bool is_shared = false;
	vector_for_each(constant, &description->formulas)
		is_shared |= !strcmp(*constant, "#smt_on=1");
	vector_for_each(metric, &profile->metrics)
		sum += topdown_part(metric) ? row_metric(profile, &profile->total, metric) : 0;
	if (!has_topdown(&profile->metrics) ||
	    (sum <= 1 + SUM_ERROR_MAX && (is_shared || sum >= 1 - SUM_ERROR_MAX)))
		return NULL;
	return arena_printf(arena, "the shares add up to %.0f%%", 100 * sum);
}

static struct error *judge(struct arena *arena, const struct set_trial *trial,
			   struct trial_result *result)
{
	AUTO_DESTROY(replay) *replay = NULL;
	TRY(record_metric_set(trial->set, trial->work, STEPS, &replay));
	AUTO_DESTROY(dataset) *dataset = dataset_over(replay);
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	TRY(dataset_ask(dataset, &(struct query){ 0 }, &profile));
	const struct metric *metric = NULL;
	for (size_t i = 0; !metric && i < ARRAY_SIZE(trial->metrics) && trial->metrics[i]; i++)
		metric = metric_named(&profile.metrics, trial->metrics[i]);
	double value = metric ? row_metric(&profile, &profile.total, metric) : NAN;
	if (!metric || isnan(value))
		return error_failure("the set gives no %s here", *trial->metrics);
	result->detail = value >= trial->least
				 ? find_wrong_sum(arena, &profile, replay_description(replay))
				 : arena_printf(arena, "%s is %s, where at least %s is due",
						metric->name, format_metric(metric, value).text,
						format_metric(metric, trial->least).text);
	result->verdict = result->detail ? TRIAL_FALSE : TRIAL_TRUE;
	return NULL;
}

void run_set_trials(struct arena *arena, const struct ability *abilities, trial_results *results)
{
	const struct ability *needed = &abilities[CAN_SAMPLE_HARDWARE];
	for (size_t i = 0; i < ARRAY_SIZE(set_trials); i++) {
		const struct set_trial *trial = &set_trials[i];
		struct trial_result result = { trial->name,
					       arena_printf(arena, "-M %s", trial->set),
					       TRIAL_NOT_TRIED };
		AUTO_DESTROY(error) *error = needed->present
						     ? judge(arena, trial, &result)
						     : error_failure("it needs %s", needed->name);
		if (error)
			result.detail = arena_strdup(arena, error->message);
		vector_push(results, result);
	}
}
