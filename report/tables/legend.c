#include "report/tables/legend.h"

#include "base/output.h"
#include "query/ratios.h"
#include "query/rerun.h"
#include "query/topdown.h"
#include "report/tables/outline.h"
#include "report/tables/text_table.h"

#include <math.h>

/* Each writes its note, or nothing. */
typedef void explain_fn(const struct profile *profile, struct output *note);

static void explain_self(const struct profile *profile, struct output *note)
{
	const struct view *view = &profile->view;
	if (view->upward)
		output_printf(note,
			      "Below %s are its callers, each with the part of its counts that "
			      "came that way",
			      view->root);
	else if (view_has_stacks(view))
		output_string(note, "Counts include callees. self: the share without them");
	if (view->tree)
		output_printf(note,
			      ". A lone %s is not indented, and has no figures if they are "
			      "those of the row above",
			      view->upward ? "caller" : "callee");
	if (view->tree && view->least_share == 0)
		output_printf(note, "; those with under %g%% of every event are hidden",
			      100.0 / OUTLINE_SHARE_DIVISOR);
}

static void explain_cut(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	vector_for_each(row, &profile->rows)
		occurs |= row->key->is_truncated;
	if (occurs)
		output_string(note, NAME_OF_TRUNCATED
			      ": stacks whose outer callers are missing, and so lack "
			      "these counts; record -g finds most, and --call-graph dwarf,64K "
			      "deeper ones");
}

static bool has_row_of(const struct profile *profile, enum readout_kind kind)
{
	vector_for_each(row, &profile->rows)
		if (row->key->kind == kind)
			return true;
	return false;
}

static void explain_hidden(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	vector_for_each(row, &profile->rows)
		occurs |= !row->key->object && row->key->symbol &&
			  !strcmp(row->key->symbol, NAME_OF_HIDDEN);
	if (occurs)
		output_printf(note, NAME_OF_HIDDEN ": stacks with no frame %s",
			      profile->hides_system_code
				      ? "of the program's own code, or cut short before one"
				      : "left");
}

static void explain_idle(const struct profile *profile, struct output *note)
{
	if (profile->idle_threads)
		output_printf(note,
			      NAME_OF_IDLE ": %zu thread%s slept throughout, and held nothing up",
			      profile->idle_threads, profile->idle_threads == 1 ? "" : "s");
}

static void explain_gap(const struct profile *profile, struct output *note)
{
	if (!has_row_of(profile, READOUT_GAP))
		return;
	for (enum gap_cause cause = GAP_LOST; cause < GAP_CAUSES; cause++) {
		bool occurs = false;
		vector_for_each(event, &profile->events)
			occurs |= event->gap_by_cause[cause] != 0;
		if (occurs)
			output_printf(note, "%s %s",
				      note->buffer.count
					      ? ","
					      : "[gap]: counted at no known address; cause:",
				      gap_cause_name(cause));
	}
}

static void explain_stackless_waits(const struct profile *profile, struct output *note)
{
	static const char *const meanings[GAP_CAUSES] = {
		[GAP_SHORT] = "short: waits under 2 ms, of a length that no sample caught",
		[GAP_RUNNABLE] = "runnable: a new or preempted thread, which has no stack to read",
		[GAP_NO_STACK] =
			("no-stack: the thread woke before its stack could be read, or has "
			 "none outside the kernel"),
	};
	const struct amount *main = &profile->total.amounts[profile->main_event];
	for (enum gap_cause cause = 0; has_row_of(profile, READOUT_GAP) && cause < GAP_CAUSES;
	     cause++)
		if (meanings[cause] &&
		    profile->events.items[profile->main_event].gap_by_cause[cause] >
			    main->count / 100)
			output_printf(note, "%s%s", note->buffer.count ? ". " : "",
				      meanings[cause]);
}

static void explain_tail(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	vector_for_each(event, &profile->events)
		occurs |= event->tail != 0;
	if (!occurs || !has_row_of(profile, READOUT_TAIL))
		return;
	output_string(note, "[tail]: counted after a task's last sample");
	if (profile->total.has_tail && !sort_is_by_task(&profile->sort))
		output_string(note, "; --sort comm,symbol shows whose");
}

static void explain_taskless(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	vector_for_each(event, &profile->events)
		occurs |= event->taskless != 0;
	if (occurs && sort_is_by_task(&profile->sort))
		output_string(note,
			      "[unknown]: counts with no task, such as the last ones of tasks "
			      "whose exit was not recorded; record --per-thread places those");
}

static void explain_borrowing(const struct profile *profile, struct output *note)
{
	if (!sort_is_by_code(&profile->sort) || !profile->samples)
		return;
	bool can_sample = true;
	for (uint32_t event = 0; event < profile->events.count; event++) {
		const char *name = profile->events.items[event].name;
		if (!event_borrows_samples(profile, event))
			continue;
		output_printf(note, "%s%s", note->buffer.count ? ", " : "", name);
		can_sample &= !is_event_of_set(profile, event) && !is_never_sampled(name);
	}
	if (note->buffer.count)
		output_printf(note,
			      ": placed by the leader's samples, which is right only for "
			      "functions that run longer than a period%s",
			      can_sample ? "; without :S, each event places itself" : "");
}

static void explain_sparse_members(const struct profile *profile, struct output *note)
{
	for (uint32_t index = 0; index < profile->events.count; index++) {
		const struct profile_event *event = &profile->events.items[index];
		uint64_t samples = profile->total.amounts[index].samples;
		if (is_sparse_member(profile, index))
			output_printf(note, "%s%s has only %u sample%s",
				      note->buffer.count ? ", " : "", event->name,
				      (unsigned)samples, samples == 1 ? "" : "s");
	}
	if (note->buffer.count)
		output_string(note, ", so rows may be far off, though the total holds; give the "
				    "event a shorter /period=N/");
}

static void explain_blends(const struct profile *profile, struct output *note)
{
	if (profile->blend_remedy)
		output_printf(
			note,
			"*: blended: those counts may have built up in other code that ran in "
			"the same periods. %s",
			profile->blend_remedy);
}

static void explain_estimates(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	vector_for_each(event, &profile->events)
		occurs |= event->estimated;
	if (occurs)
		output_string(note,
			      "~: an estimate, as if the event had been counted all the time");
}

static void explain_errors(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	vector_for_each(event, &profile->events)
		occurs |= event->is_weighed && !event->unavailable;
	if (occurs)
		output_string(note,
			      "~: estimated from sampled blocks, and within +- of the truth 19 "
			      "times in 20");
}

static void explain_dashes(const struct profile *profile, struct output *note)
{
	bool occurs = false;
	profile_for_each_row(row, profile)
	{
		if (occurs || !profile->metrics.count)
			break;
		struct profile_row shown = row_with_callees(row);
		vector_for_each(metric, &profile->metrics)
			occurs = occurs || isnan(row_metric(profile, &shown, metric));
	}
	if (occurs)
		output_printf(note,
			      "-: no ratio: an event has under %d samples, too much of it is "
			      "missing or in [tail], or the divisor is 0",
			      METRIC_SAMPLES_MIN);
}

static void explain_topdown(const struct profile *profile, struct output *note)
{
	if (has_topdown(&profile->metrics))
		output_printf(note, "top-down: %s", topdown_key);
}

static void explain_set_events(const struct profile *profile, struct output *note)
{
	if (hides_set_events(profile))
		output_string(note,
			      "The counts behind the metrics are in --format csv; --event NAME "
			      "shows one");
}

void legend_init(struct legend *legend, const struct profile *profile)
{
	static explain_fn *const explanations[] = {
		explain_self,	    explain_cut,       explain_gap,	  explain_stackless_waits,
		explain_tail,	    explain_taskless,  explain_borrowing, explain_sparse_members,
		explain_blends,	    explain_estimates, explain_dashes,	  explain_topdown,
		explain_set_events, explain_hidden,    explain_idle,	  explain_errors,
	};
	*legend = (struct legend){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(explanations); i++) {
		CLEANUP(output_deinit) struct output note;
		output_init(&note, OUTPUT_TO_MEMORY, NULL);
		explanations[i](profile, &note);
		if (note.buffer.count)
			vector_push(&legend->notes,
				    arena_strdup(&legend->arena, output_text(&note)));
	}
}

void legend_deinit(struct legend *legend)
{
	vector_deinit(&legend->notes);
	arena_deinit(&legend->arena);
}
