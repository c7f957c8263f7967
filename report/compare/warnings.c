/* What makes a comparison less than it seems. docs/reference/findings.md lists the codes. */
#include "base/arithmetic.h"
#include "base/units.h"
#include "report/compare/builder.h"
#include "report/compare/wording.h"

#include <math.h>

enum {
	OUTLIER_RUNS_MIN = 4,
};

static const double OUTLIER_DISTANCE_MIN = 0.1; /* as a share of the median */
static const double DEVIATION_PER_MEDIAN_DISTANCE = 1.4826; /* for normal noise */
static const double COVERAGE_MISMATCH = 0.02, PLACED_MISMATCH = 0.1, WORK_MISMATCH = 0.02;
static const double UNMATCHED_SHARE = 0.05;
static const double BOUNDARY_ERROR_FAIR = 0.5; /* as a share of the step */

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static double sort_for_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_values);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void find_outliers(struct comparison_builder *builder, const struct run_set *set,
			  uint32_t index)
{
	size_t count = set->runs.count;
	if (count < OUTLIER_RUNS_MIN)
		return;
	AUTO_FREE double *values = xcalloc(count, sizeof(*values));
	for (size_t i = 0; i < count; i++)
		values[i] = set->runs.items[i].events[index].total;
	double median = sort_for_median(values, count);
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - median);
	double deviation = fmax(DEVIATION_PER_MEDIAN_DISTANCE * sort_for_median(values, count), 1);
	/* The usual 3.5 deviations, and more where few runs give a poor idea of one. */
	double limit = fmax((3.5 + 25 / (double)count) * deviation, OUTLIER_DISTANCE_MIN * median);
	const struct compared_event *event = &builder->comparison->events.items[index];
	vector_for_each(run, &set->runs)
		if (fabs(run->events[index].total - median) > limit)
			findings_add(&builder->comparison->findings, FINDING_OUTLIER,
				     "%s has %s of %s, where the median run has %s; it is averaged "
				     "in, so remove it if something disturbed it",
				     run->path,
				     word_amount(&builder->arena, event, run->events[index].total),
				     event->name, word_amount(&builder->arena, event, median));
}

void warn_about_set(struct comparison_builder *builder, const struct run_set *set,
		    uint32_t main_event)
{
	struct findings *findings = &builder->comparison->findings;
	if (set->runs.count < 2)
		findings_add(findings, FINDING_FEW_RUNS,
			     "%s has one run, so its noise is unknown and nothing can get a "
			     "verdict%s; name a folder of runs, such as 'leadsamp batch' makes",
			     variant_of(builder, set)->path,
			     isnan(builder->comparison->limit) ? "" : " or trip --fail-over");
	find_outliers(builder, set, main_event);
	remarks_say(&set->remarks, true, set->samples >= ENOUGH_SAMPLES, findings);
}

/* The first run of the base or of `set` for which `differs` holds of `run`, or NULL. */
#define find_run(builder, set, differs)                                                            \
	({                                                                                         \
		const struct run *found_ = NULL;                                                   \
		const struct run_set *sides_[] = { (builder)->sets.items, set };                   \
		for (size_t side_ = 0; side_ < ARRAY_SIZE(sides_); side_++)                        \
			vector_for_each(run, &sides_[side_]->runs)                                 \
				found_ = !found_ && (differs) ? run : found_;                      \
		found_;                                                                            \
	})

/* An empty text is unknown, not different. */
static bool texts_differ(const char *a, const char *b)
{
	return a != b && *a && *b;
}

static void compare_settings(struct comparison_builder *builder, const struct run_set *set)
{
	struct findings *findings = &builder->comparison->findings;
	const struct run *first = builder->sets.items[0].runs.items, *other;
	other = find_run(builder, set, texts_differ(run->cpu_model, first->cpu_model));
	if (other)
		findings_add(findings, FINDING_DIFFERENT_CPU,
			     "%s ran on the CPU %s, but %s on %s; record both on one machine",
			     first->path, first->cpu_model, other->path, other->cpu_model);
	other = find_run(builder, set, texts_differ(run->kernel, first->kernel));
	if (other)
		findings_add(findings, FINDING_DIFFERENT_KERNEL,
			     "%s ran under the kernel %s, but %s under %s; that alone can change "
			     "the counts",
			     first->path, first->kernel, other->path, other->kernel);
	other = find_run(builder, set, run->event_names != first->event_names);
	if (other)
		findings_add(findings, FINDING_DIFFERENT_EVENTS,
			     "%s has %s, but %s has %s; only the events of every run are compared",
			     first->path, first->event_names, other->path, other->event_names);
}

static void compare_event_settings(struct comparison_builder *builder, const struct run_set *set,
				   uint32_t index)
{
	struct findings *findings = &builder->comparison->findings;
	const char *name = builder->comparison->events.items[index].name;
	const struct run *first = builder->sets.items[0].runs.items, *other;
	const struct run_event *event = &first->events[index];
	other = find_run(builder, set, run->events[index].user_only != event->user_only);
	if (other)
		findings_add(findings, FINDING_DIFFERENT_SCOPE,
			     "%s is user-only in %s, but includes the kernel in %s; record both as "
			     "the same user, with the same -e",
			     name, (event->user_only ? first : other)->path,
			     (event->user_only ? other : first)->path);
	other = find_run(builder, set, run->events[index].filter != event->filter);
	if (other && event->filter && other->events[index].filter)
		findings_add(findings, FINDING_DIFFERENT_EVENTS,
			     "%s counts different things: its filter is %s in %s, but %s in %s; "
			     "record both with the same --filter",
			     name, event->filter, first->path, other->events[index].filter,
			     other->path);
	other = find_run(builder, set, run->events[index].period != event->period);
	if (other && event->period && other->events[index].period)
		findings_add(findings, FINDING_DIFFERENT_PERIOD,
			     "%s has the period %s in %s, but %s in %s; samples take time, so use "
			     "the same -c to judge a small change",
			     name, format_count(event->period).text, first->path,
			     format_count(other->events[index].period).text, other->path);
}

static double placed_share(const struct run_set *set, uint32_t event)
{
	return 1 - mean_over_runs(set, event, gap_and_tail) / mean_over_runs(set, event, total);
}

static void compare_coverage(struct comparison_builder *builder, const struct run_set *set,
			     uint32_t event, bool is_main)
{
	struct findings *findings = &builder->comparison->findings;
	const struct run_set *base = builder->sets.items;
	const char *name = builder->comparison->events.items[event].name;
	const char *base_path = variant_of(builder, base)->path,
		   *path = variant_of(builder, set)->path;
	double before = 1 / mean_over_runs(base, event, factor);
	double after = 1 / mean_over_runs(set, event, factor);
	if (fabs(after - before) > COVERAGE_MISMATCH)
		findings_add(
			findings, FINDING_DIFFERENT_COVERAGE,
			"%s has a coverage of %.0f%% in %s, but %.0f%% in %s, so estimates are "
			"compared; record fewer events, or with a longer -c",
			name, 100 * before, base_path, 100 * after, path);
	before = placed_share(base, event);
	after = placed_share(set, event);
	if (is_main && fabs(after - before) > PLACED_MISMATCH)
		findings_add(
			findings, FINDING_DIFFERENT_COVERAGE,
			"functions hold %.0f%% of %s in %s, but %.0f%% in %s, so a function may "
			"only seem to change; see the rows [gap] and [tail]",
			100 * before, name, base_path, 100 * after, path);
}

/* The path of a file that only `set` ran, and whose unnamed code matters; or NULL. */
static const char *find_unmatched_file(const struct comparison_builder *builder,
				       const struct run_set *set, const struct run_set *other,
				       uint32_t event)
{
	const struct inventory *inventory = &builder->inventory;
	AUTO_FREE double *unnamed = xcalloc(inventory->objects.count, sizeof(*unnamed));
	const struct run_set *sides[] = { set, other };
	for (size_t side = 0; side < ARRAY_SIZE(sides); side++)
		vector_for_each(run, &sides[side]->runs)
			for (size_t i = 0; i < run->share_count; i++) {
				const struct share *share = &run->shares[i];
				const struct code *code = &inventory->codes.items[share->code];
				double *sum =
					&unnamed[inventory->objects.items[code->object].family];
				if (side)
					*sum = 0;
				else if (code->unnamed && share->event == event)
					*sum += share->measured.value / (double)set->runs.count;
			}
	for (uint32_t i = 1; i < inventory->objects.count; i++)
		if (unnamed[i] > UNMATCHED_SHARE * mean_over_runs(set, event, total))
			return string_table_get(&inventory->text, inventory->objects.items[i].path);
	return NULL;
}

static void check_matching(struct comparison_builder *builder, const struct run_set *set,
			   uint32_t event)
{
	const char *before = find_unmatched_file(builder, builder->sets.items, set, event);
	const char *after = find_unmatched_file(builder, set, builder->sets.items, event);
	if (before && after)
		findings_add(&builder->comparison->findings, FINDING_UNMATCHED,
			     "%s and %s share no name to match them by. If they are builds of one "
			     "program, their functions only seem to come and go; give them one "
			     "file name, or their symbols",
			     before, after);
}

static void check_work(struct comparison_builder *builder, const struct run_set *set,
		       const struct pairing *pairing)
{
	struct comparison *comparison = builder->comparison;
	const struct compared_event *work = comparison->work;
	const struct run *least = set->runs.items, *most = least;
	const struct run_set *sides[] = { builder->sets.items, set };
	uint32_t event = builder->work_event;
	for (size_t side = 0; side < ARRAY_SIZE(sides); side++)
		vector_for_each(run, &sides[side]->runs) {
			least = run->events[event].total < least->events[event].total ? run : least;
			most = run->events[event].total > most->events[event].total ? run : most;
		}
	double low = least->events[event].total, high = most->events[event].total;
	double step = (double)comparison->work_step;
	if (high - low > fmin(WORK_MISMATCH * high, BOUNDARY_ERROR_FAIR * step))
		findings_add(
			&comparison->findings, FINDING_DIFFERENT_WORK,
			"the runs did different amounts of work, from %s %s in %s to %s in %s, "
			"so the same interval may hold other work; cut at an event that the "
			"change leaves alone",
			word_amount(&builder->arena, work, low), work->name, least->path,
			word_amount(&builder->arena, work, high), most->path);
	if (pairing->boundary_error > BOUNDARY_ERROR_FAIR * step)
		findings_add(&comparison->findings, FINDING_COARSE_BOUNDARIES,
			     "a boundary may be off by %s %s, and an interval is only %s; use a "
			     "larger --every, or record with a shorter period",
			     word_amount(&builder->arena, work, pairing->boundary_error),
			     work->name, word_amount(&builder->arena, work, step));
}

void warn_about_pairing(struct comparison_builder *builder, const struct run_set *set,
			const u32_vector *events, const struct pairing *pairing)
{
	compare_settings(builder, set);
	check_matching(builder, set, events->items[0]);
	vector_for_each(event, events) {
		if (builder->comparison->events.items[*event].is_metric)
			continue;
		compare_event_settings(builder, set, *event);
		compare_coverage(builder, set, *event, event == events->items);
	}
	if (builder->comparison->work)
		check_work(builder, set, pairing);
}
