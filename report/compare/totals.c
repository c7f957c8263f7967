/* The totals of a pairing, the verdicts of all its rows, and the gate. */
#include "base/arithmetic.h"
#include "report/compare/builder.h"

static struct test test_total(const struct comparison *comparison, const struct run_lineup *lineup,
			      uint32_t event)
{
	struct quantity totals = { 0 };
	for (size_t i = 0; i < lineup_length(lineup); i++) {
		const struct run *base = lineup_run(lineup, 0, i), *new = lineup_run(lineup, 1, i);
		quantity_add(&totals,
			     base ? &(struct measurement){ base->events[event].total } : NULL,
			     new ? &(struct measurement){ new->events[event].total } : NULL);
	}
	struct design design = lineup_design(lineup, comparison, event, true);
	return test_of(&totals, &design);
}

static struct compared_row total_row(const struct comparison *comparison,
				     const struct run_lineup *lineup, uint32_t event)
{
	struct test test = test_total(comparison, lineup, event);
	return (struct compared_row){ "[total]", NULL, &comparison->events.items[event],
				      contrast_tested(&test) };
}

void compare_totals(struct comparison_builder *builder, const struct run_lineup *lineup,
		    const u32_vector *events, struct pairing *pairing)
{
	vector_for_each(event, events)
		vector_push(&pairing->rows, total_row(builder->comparison, lineup, *event));
	pairing->total_count = pairing->rows.count;
}

enum judgement judge_total(const struct contrast *total, double limit)
{
	/* From nothing to something has no ratio, but exceeds any limit. */
	if (total->verdict == VERDICT_MORE && (total->base == 0 || total->low > limit))
		return GATE_FAILED;
	return total->high <= limit || (total->new == 0 && !isnan(total->p)) ? GATE_PASSED
									     : GATE_UNDECIDED;
}

static void correct_rows(struct compared_row *rows, size_t count)
{
	AUTO_VECTOR contrast_family family = { 0 };
	for (size_t i = 0; i < count; i++)
		vector_push(&family, &rows[i].contrast);
	correct_family(&family);
}

/* Each of the first `alone` is the question that was asked, so no other row weakens its test. */
static void judge_totals_apart(struct comparison_builder *builder, const struct run_lineup *lineup,
			       const u32_vector *shared_events, size_t alone,
			       struct pairing *pairing)
{
	AUTO_VECTOR VECTOR(struct compared_row) totals = { 0 };
	vector_for_each(event, shared_events)
		vector_push(&totals, total_row(builder->comparison, lineup, *event));
	for (size_t i = 0; i < alone; i++)
		correct_rows(&totals.items[i], 1);
	correct_rows(totals.items + alone, totals.count - alone);
	for (size_t i = 0; i < totals.count; i++) {
		if (i < pairing->total_count)
			pairing->rows.items[i] = totals.items[i];
		if (!pairing->judged_count ||
		    judge_total(&totals.items[i].contrast, builder->comparison->limit) !=
			    GATE_FAILED)
			continue;
		if (i < pairing->judged_count)
			pairing->tripped = true;
		else if (!totals.items[i].event->is_metric)
			vector_push(&pairing->unjudged, totals.items[i]);
	}
}

void give_verdicts(struct comparison_builder *builder, const struct run_lineup *lineup,
		   const u32_vector *shared_events, struct pairing *pairing)
{
	size_t asked = MAX(builder->chosen_events.count, (size_t)1), tests = 0;
	correct_rows(pairing->rows.items, pairing->rows.count);
	vector_for_each(row, &pairing->rows)
		tests += !isnan(row->contrast.p);
	pairing->judged_count = isnan(builder->comparison->limit) ? 0 : asked;
	if (pairing->judged_count || lineup->paired) {
		judge_totals_apart(builder, lineup, shared_events, asked, pairing);
		tests = 1;
	}
	struct test first = test_total(builder->comparison, lineup, *shared_events->items);
	pairing->detectable = detectable_change(&first, tests);
	if (pairing->rows.items->contrast.verdict == VERDICT_UNCLEAR)
		pairing->more_runs = runs_to_settle(&first, tests);
}
