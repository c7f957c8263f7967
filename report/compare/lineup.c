/* Pairs the runs of two variants by their rounds, where one batch made them. */
#include "base/arithmetic.h"
#include "report/compare/builder.h"

#include <time.h>

static bool pair_rounds(struct run_lineup *lineup)
{
	CLEANUP(map_deinit) struct map base_by_round = { 0 };
	const struct run *base = lineup->sets[0]->runs.items;
	for (uint32_t i = 0; i < lineup->sets[0]->runs.count; i++)
		if (base[i].batch)
			map_set(&base_by_round, base[i].batch, base[i].round, i + 1);
	vector_for_each(run, &lineup->sets[1]->runs) {
		uint32_t *partner = map_find(&base_by_round, run->batch, run->round);
		if (!partner || !*partner)
			continue;
		vector_push(&lineup->runs[0], &base[*partner - 1]);
		vector_push(&lineup->runs[1], run);
		*partner = 0;
	}
	size_t pairs = lineup->runs[0].count;
	return pairs >= 2 &&
	       2 * pairs > MAX(lineup->sets[0]->runs.count, lineup->sets[1]->runs.count);
}

struct run_span {
	uint64_t first_ns, last_ns;
};

static struct run_span starts_of(const struct run_set *set)
{
	struct run_span starts = { UINT64_MAX, 0 };
	vector_for_each(run, &set->runs)
		starts = (struct run_span){ MIN(starts.first_ns, run->start_unix_ns),
					    MAX(starts.last_ns, run->start_unix_ns) };
	return starts;
}

static const char *word_date(struct arena *arena, uint64_t unix_ns)
{
	char text[sizeof("2000-01-01 00:00:00")];
	time_t seconds = (time_t)(unix_ns / 1000000000);
	strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", gmtime_r(&seconds, &(struct tm){ 0 }));
	return arena_strdup(arena, text);
}

static void warn_if_apart(struct comparison_builder *builder, const struct run_lineup *lineup)
{
	struct run_span base = starts_of(lineup->sets[0]), new = starts_of(lineup->sets[1]);
	struct arena *arena = &builder->arena;
	if (base.first_ns && new.first_ns &&
	    (base.last_ns < new.first_ns || new.last_ns < base.first_ns))
		findings_add(&builder->comparison->findings, FINDING_NOT_INTERLEAVED,
			     "the runs were not interleaved: %s was recorded from %s to %s, and %s "
			     "from %s to %s (UTC), so "
			     "a change in the machine passes for one in the program; give both "
			     "commands to one 'leadsamp batch'",
			     variant_of(builder, lineup->sets[0])->path,
			     word_date(arena, base.first_ns), word_date(arena, base.last_ns),
			     variant_of(builder, lineup->sets[1])->path,
			     word_date(arena, new.first_ns), word_date(arena, new.last_ns));
}

void lineup_init(struct run_lineup *lineup, struct comparison_builder *builder,
		 const struct run_set *set)
{
	*lineup = (struct run_lineup){ { builder->sets.items, set } };
	lineup->paired = pair_rounds(lineup);
	size_t unpaired =
		builder->sets.items->runs.count + set->runs.count - 2 * lineup->runs[0].count;
	if (lineup->paired && unpaired)
		findings_add(&builder->comparison->findings, FINDING_UNPAIRED,
			     "%zu run%s of %s and %s had no partner from the same round, and %s "
			     "left out",
			     unpaired, unpaired == 1 ? "" : "s",
			     variant_of(builder, lineup->sets[0])->path,
			     variant_of(builder, set)->path, unpaired == 1 ? "is" : "are");
	if (lineup->paired)
		return;
	for (size_t side = 0; side < 2; side++) {
		lineup->runs[side].count = 0;
		vector_for_each(run, &lineup->sets[side]->runs)
			vector_push(&lineup->runs[side], run);
	}
	if (lineup->runs[0].count > 1 && lineup->runs[1].count > 1)
		warn_if_apart(builder, lineup);
}

void lineup_deinit(struct run_lineup *lineup)
{
	vector_deinit(&lineup->runs[0]);
	vector_deinit(&lineup->runs[1]);
}

size_t lineup_length(const struct run_lineup *lineup)
{
	return MAX(lineup->runs[0].count, lineup->runs[1].count);
}

struct design lineup_design(const struct run_lineup *lineup, const struct comparison *comparison,
			    uint32_t event, bool of_total)
{
	struct design design = { .paired = lineup->paired };
	for (size_t side = 0; side < 2; side++) {
		const struct run_set *set = lineup->sets[side];
		double resolution = of_total ? mean_over_runs(set, event, total_resolution)
					     : mean_over_runs(set, event, weight);
		design.runs[side] = lineup->runs[side].count;
		/* Neither a ratio nor the mean of exact calls comes in steps. */
		bool is_smooth = comparison->events.items[event].is_metric ||
				 (comparison->by_call && !of_total);
		design.resolutions[side] = is_smooth ? 1e-12 : fmax(resolution, 1);
	}
	return design;
}
