#include "report/check/checkup.h"

#include "base/arithmetic.h"
#include "query/dataset.h"
#include "report/check/remedy.h"

#include <math.h>

enum {
	/* Beside a strip: its CPU and its number of samples. */
	STRIP_LABEL_COLUMNS = 20,
	STRIP_CELLS_MIN = 10,
};

struct examination {
	const struct checkup_request *request;
	struct checkup *checkup;
};

static void add_periods(struct checkup *checkup, const struct account *account)
{
	for (uint32_t i = 0; i < account->events.count; i++) {
		const struct event *event = &account->description->events.items[i];
		const struct histogram *periods = &account->events.items[i].periods;
		if (!(event->flags & EVENT_SAMPLES) || !event_has_counter(event) ||
		    account->events.items[i].unavailable)
			continue;
		uint64_t fixed = event_fixed_period(event);
		vector_push(&checkup->periods,
			    (struct periods){
				    .event = i,
				    .asked = fixed ?: event->period,
				    .in_hz = !fixed,
				    .median = histogram_quantile(periods, 0.5),
				    .percentile_99 = histogram_quantile(periods, 0.99),
				    .longest = periods->largest,
			    });
	}
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct unnamed_code *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: strcmp(a->object, b->object);
}

static void add_unnamed(struct checkup *checkup, const struct replay *replay,
			const struct account *account)
{
	/* By path: every process that generates code has an object of its own. */
	CLEANUP(map_deinit) struct map by_path = { 0 };
	for (uint32_t object = 0; object < account->unnamed_by_object.count; object++) {
		uint64_t count = account->unnamed_by_object.items[object];
		if (!count)
			continue;
		const char *path =
			profile_keep(&checkup->profile, replay_object(replay, object)->path);
		uint32_t index =
			*map_insert(&by_path, (uintptr_t)path, 0, (uint32_t)checkup->unnamed.count);
		if (index == checkup->unnamed.count)
			vector_push(&checkup->unnamed, (struct unnamed_code){ path });
		checkup->unnamed.items[index].count += count;
	}
	vector_sort(&checkup->unnamed, compare_unnamed);
}

/* Not all that was lost is in [gap]: perf.data has no totals, and a stretch can hide in [tail]. */
static double lost_share(const struct account *account, const struct loss *loss, uint32_t leader)
{
	const struct event_account *event = &account->events.items[leader];
	double samples = (double)loss->records;
	vector_for_each(other, &account->events)
		if (other->periods.count)
			samples += (double)other->samples;
	double by_records = loss->records ? (double)loss->records / samples : 0;
	if (!event->total)
		return by_records;
	double in_gap = (double)event->gap_by_cause[GAP_LOST] / (double)event->total;
	if (event->total_from_kernel)
		by_records = fmin(by_records,
				  in_gap + (double)event->taskless_tail / (double)event->total);
	return fmax(in_gap, by_records);
}

static double missing_share(const struct account *account, const struct loss *loss, uint32_t leader)
{
	const struct event_account *event = &account->events.items[leader];
	double unplaced = lost_share(account, loss, leader);
	if (event->total)
		unplaced += (double)event->gap_by_cause[GAP_THROTTLED] / (double)event->total;
	double uncovered = isnan(event->coverage) ? 0 : 1 - event->coverage;
	return fmin(uncovered + (1 - uncovered) * unplaced, 1);
}

static void find_worst_leader(struct checkup *checkup, const struct replay *replay,
			      const struct account *account)
{
	/* Lost records belong to no task, so a filter cannot say which are its own. */
	struct loss loss = { 0 };
	if (!checkup->profile.filtered)
		loss = replay_status(replay)->lost[LOST_SAMPLES];
	for (uint32_t event = 0; event < account->events.count; event++) {
		if (!event_leads(account->description, event) ||
		    event_kind(&account->description->events.items[event]) != EVENT_KIND_COUNTER)
			continue;
		double missing = missing_share(account, &loss, event);
		if (missing > checkup->missing) {
			checkup->missing = missing;
			checkup->worst_event = event;
		}
	}
}

/* A member that was stopped is as wrong as a leader would be. */
static void find_worst_throttle(struct checkup *checkup, const struct account *account)
{
	for (uint32_t index = 0; index < account->events.count; index++) {
		const struct event_account *event = &account->events.items[index];
		if (event->throttled_unmeasurably &&
		    (!isnan(checkup->missing) || event->overflowed_too_often)) {
			checkup->missing = NAN;
			checkup->worst_event = index;
		}
	}
}

static void add_remedies(struct checkup *checkup, const struct account *account)
{
	struct profile *profile = &checkup->profile;
	vector_for_each(finding, &account->findings.list) {
		AUTO_FREE char *command = remedy_for(finding->kind, account, profile);
		if (command)
			checkup->remedies[finding->kind] = profile_keep(profile, command);
	}
}

static struct error *examine(void *context, const struct source *source)
{
	const struct replay *replay = source->replay;
	const struct account *account = source->account;
	const struct examination *examination = context;
	const struct checkup_request *request = examination->request;
	struct checkup *checkup = examination->checkup;
	add_periods(checkup, account);
	add_unnamed(checkup, replay, account);
	find_worst_leader(checkup, replay, account);
	find_worst_throttle(checkup, account);
	add_remedies(checkup, account);
	checkup->may_keep_step = may_keep_step(account->description->events.items) &&
				 !account->events.items->is_misplaced;
	if (!request->with_activity)
		return NULL;
	size_t room = request->columns ? subtract_or_zero(request->columns, STRIP_LABEL_COLUMNS)
				       : STRIP_CELLS_MAX;
	return activity_read(&checkup->activity, source->replay, source->filter,
			     MIN(MAX(room, STRIP_CELLS_MIN), STRIP_CELLS_MAX));
}

/* A period in step with a loop looks just like a program with one function. */
static bool meets_one_function(const struct profile *profile)
{
	uint64_t samples = profile->total.amounts->samples;
	if (profile->filtered || samples < ENOUGH_SAMPLES)
		return false;
	vector_for_each(row, &profile->rows)
		if (row->amounts->samples * 100 >= samples * ONE_FUNCTION_PERCENT)
			return true;
	return false;
}

struct error *checkup_build(const struct checkup_request *request, struct checkup *checkup)
{
	AUTO_DESTROY(dataset) *dataset = dataset_open_briefly(request->paths);
	TRY(dataset_ask(dataset,
			&(struct query){ request->filter, SORT_BY_FUNCTION,
					 .warns_of_truncated_stacks = true, .examine = examine,
					 .context = &(struct examination){ request, checkup } },
			&checkup->profile));
	checkup->may_keep_step = checkup->may_keep_step && meets_one_function(&checkup->profile);
	return NULL;
}

void checkup_deinit(struct checkup *checkup)
{
	profile_deinit(&checkup->profile);
	vector_deinit(&checkup->periods);
	vector_deinit(&checkup->unnamed);
	activity_deinit(&checkup->activity);
}
