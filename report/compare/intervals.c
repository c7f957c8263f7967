/* The intervals of a pairing: tested, each with the function that moved most. */
#include "base/arithmetic.h"
#include "report/compare/builder.h"

#include <math.h>

/* Near its end, one side may run out of work. Beyond this, the interval is not the same work. */
static const double WORK_MISMATCH_MAX = 0.05;

static struct test test_interval(const struct comparison *comparison,
				 const struct run_lineup *lineup, size_t interval, uint32_t event)
{
	struct quantity pieces = { 0 };
	for (size_t i = 0; i < lineup_length(lineup); i++) {
		const struct measurement *sides[2];
		for (size_t side = 0; side < ARRAY_SIZE(sides); side++) {
			const struct run *run = lineup_run(lineup, side, i);
			sides[side] =
				run && interval < run->intervals
					? &run->pieces[interval * comparison->events.count + event]
					: NULL;
		}
		quantity_add(&pieces, sides[0], sides[1]);
	}
	struct design design = lineup_design(lineup, comparison, event, false);
	return test_of(&pieces, &design);
}

static struct contrast contrast_interval(const struct comparison_builder *builder,
					 const struct run_lineup *lineup, size_t interval,
					 uint32_t event)
{
	struct test work =
		test_interval(builder->comparison, lineup, interval, builder->work_event);
	struct test test = test_interval(builder->comparison, lineup, interval, event);
	bool aligned = fabs(work.new.mean - work.base.mean) <=
		       WORK_MISMATCH_MAX * fmax(work.base.mean, work.new.mean);
	return aligned ? contrast_tested(&test) : contrast_untested(&test);
}

/* The mean growth of each function in each interval, for one event. */
struct movers {
	VECTOR(struct interval_sum) list; /* with functions for codes */
	struct map by_key;
};

static void movers_deinit(struct movers *movers)
{
	vector_deinit(&movers->list);
	map_deinit(&movers->by_key);
}

static void add_movers(struct movers *movers, const struct inventory *inventory,
		       const struct run_set *set, uint32_t event, double sign)
{
	vector_for_each(sum, &set->interval_sums) {
		if (sum->event != event)
			continue;
		uint32_t function = inventory->function_by_code.items[sum->code];
		uint32_t index = *map_insert(&movers->by_key, sum->interval, function,
					     (uint32_t)movers->list.count);
		if (index == movers->list.count)
			vector_push(&movers->list,
				    (struct interval_sum){ sum->interval, event, function });
		movers->list.items[index].count += sign * sum->count / (double)set->runs.count;
	}
}

static void name_movers(struct comparison_builder *builder, const struct run_set *set,
			uint32_t event, struct compared_interval *intervals, size_t count)
{
	CLEANUP(movers_deinit) struct movers movers = { 0 };
	add_movers(&movers, &builder->inventory, builder->sets.items, event, -1);
	add_movers(&movers, &builder->inventory, set, event, 1);
	AUTO_FREE double *largest = xcalloc(count, sizeof(*largest));
	vector_for_each(mover, &movers.list) {
		if (mover->interval >= count)
			continue;
		struct compared_interval *interval = &intervals[mover->interval];
		double size = interval->contrast.new < interval->contrast.base ? -mover->count
									       : mover->count;
		if (size <= largest[mover->interval])
			continue;
		largest[mover->interval] = size;
		interval->symbol = comparison_keep(
			builder->comparison, inventory_symbol(&builder->inventory, mover->code));
		interval->untimed = mover->code == CODE_TAIL;
	}
}

/* What follows the last unit of work has an interval of its own, if anything does. */
static size_t count_intervals(const struct comparison_builder *builder, const struct run_set *set)
{
	size_t events = builder->comparison->events.count, most = 1;
	vector_for_each(run, &set->runs) {
		size_t used = run->intervals * events;
		while (used > events && run->pieces[used - 1].value == 0)
			used--;
		most = MAX(most, (used + events - 1) / events);
	}
	return most;
}

/* A tail stands where its task ended, so a change in it is real but may be in any earlier place. */
static void withhold_verdict(struct comparison_builder *builder, struct compared_interval *interval)
{
	struct comparison *comparison = builder->comparison;
	const struct contrast *tested = &interval->contrast;
	interval->contrast =
		(struct contrast){ tested->base, tested->new, tested->change, NAN, NAN, NAN };
	findings_add(&comparison->findings, FINDING_UNTIMED,
		     "%s changed in [tail], which stands where a task ended and may belong in any "
		     "earlier interval, so that interval has no verdict; record with a shorter "
		     "period",
		     interval->event->name);
}

void compare_intervals(struct comparison_builder *builder, const struct run_lineup *lineup,
		       const u32_vector *events, struct pairing *pairing)
{
	const struct comparison *comparison = builder->comparison;
	const struct run_set *base = lineup->sets[0], *set = lineup->sets[1];
	size_t count = MAX(count_intervals(builder, base), count_intervals(builder, set));
	uint64_t step = comparison->work_step;
	vector_for_each(event, events) {
		if (*event == builder->work_event || comparison->events.items[*event].is_metric ||
		    comparison->events.items[*event].is_level)
			continue;
		struct compared_interval *intervals = vector_extend(&pairing->intervals, count);
		for (size_t i = 0; i < count; i++)
			intervals[i] = (struct compared_interval){
				i * step, (i + 1) * step, &comparison->events.items[*event],
				contrast_interval(builder, lineup, i, *event)
			};
		name_movers(builder, set, *event, intervals, count);
	}
	AUTO_VECTOR contrast_family family = { 0 };
	vector_for_each(interval, &pairing->intervals)
		vector_push(&family, &interval->contrast);
	correct_family(&family);
	vector_for_each(interval, &pairing->intervals) {
		interval->untimed &= interval->contrast.verdict != VERDICT_UNCLEAR;
		if (interval->untimed)
			withhold_verdict(builder, interval);
	}
	pairing->boundary_error = fmax(base->boundary_error, set->boundary_error);
}
