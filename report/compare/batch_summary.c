#include "report/compare/batch_summary.h"

#include "query/dataset.h"
#include "report/compare/digest.h"
#include "report/compare/wording.h"

static const char *word_series(struct arena *arena, const struct compared_event *event,
			       const struct series *series)
{
	const char *mean = word_amount(arena, event, series->mean);
	if (series->added < 2)
		return arena_printf(arena, "%s %s", event->name, mean);
	return arena_printf(arena, "%s %s +- %s", event->name, mean,
			    word_amount(arena, event, sqrt(series_variance(series))));
}

static const char *word_until(struct arena *arena, const struct batch *batch,
			      const struct batch_outcome *outcome)
{
	double widest = 0;
	bool done = true;
	for (size_t i = batch->command_count > 1; i < batch->command_count; i++) {
		const struct narrowing *narrowing = &outcome->commands[i].narrowing;
		widest = isfinite(narrowing->half_width) ? fmax(widest, narrowing->half_width)
							 : INFINITY;
		done &= narrowing_is_done(narrowing);
	}
	const char *width = isfinite(widest)
				    ? arena_printf(arena, "+-%s", word_percent(arena, widest))
				    : "unbounded";
	return arena_printf(arena, "after %zu rounds the 95%% interval of %s is %s%s",
			    (size_t)outcome->rounds, outcome->event.name, width,
			    done ? "" : "; that was the limit on runs, which -n raises");
}

/* The answer of `compare` for each command after the first, and its findings. */
static void add_comparison(struct arena *arena, const struct batch *batch, bool answers,
			   string_vector *lines, struct findings *findings)
{
	AUTO_VECTOR string_vector folders = { 0 };
	for (size_t i = 1; i <= batch->command_count; i++)
		vector_push(&folders, arena_printf(arena, "%s/%zu", batch->folder, i));
	struct comparison_request request = {
		.paths = &folders,
		.query.sort = SORT_BY_FUNCTION,
		.events = &(string_vector){ 0 },
		.limit = NAN,
	};
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	AUTO_DESTROY(error) *error = comparison_build(&request, &comparison);
	if (error) {
		vector_push(lines, arena_strdup(arena, error->message));
		return;
	}
	findings_add_all(findings, &comparison.findings);
	for (size_t i = 0; answers && i < comparison.pairings.count; i++) {
		CLEANUP(digest_deinit) struct digest digest = { name_as_it_is, 1 };
		digest_build(&digest, &comparison, &comparison.pairings.items[i]);
		vector_push(lines, arena_strdup(arena, digest.answer));
	}
}

/* The findings that `report` gives for all the runs of a single command. */
static void add_report(struct arena *arena, const struct batch *batch, string_vector *lines,
		       struct findings *findings)
{
	AUTO_VECTOR string_vector paths = { 0 };
	AUTO_DESTROY(error) *error =
		list_recordings(arena_printf(arena, "%s/1", batch->folder), arena, &paths);
	AUTO_DESTROY(dataset) *dataset = dataset_open_briefly(&paths);
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	error = error
			?: dataset_ask(dataset, &(struct query){ .sort = SORT_BY_FUNCTION },
				       &profile);
	if (error)
		vector_push(lines, arena_strdup(arena, error->message));
	else
		findings_add_all(findings, &profile.findings);
}

void summarize_batch(const struct batch *batch, struct batch_outcome *outcome, string_vector *lines,
		     struct findings *findings)
{
	static const struct compared_event wall = { WALL_TIME, "ns", 1 };
	const struct compared_event main_event = { outcome->event.name, outcome->event.unit,
						   outcome->event.scale };
	struct arena *arena = &outcome->arena;
	if (batch->command_count == 1)
		add_report(arena, batch, lines, findings);
	else
		add_comparison(arena, batch, !outcome->status, lines, findings);
	for (size_t i = 0; i < batch->command_count; i++)
		vector_push(
			lines,
			arena_printf(arena, "%s/%zu: %s, %s: %s", batch->folder, i + 1,
				     word_series(arena, &main_event, &outcome->commands[i].main),
				     word_series(arena, &wall, &outcome->commands[i].wall_ns),
				     batch->commands[i]));
	if (batch->until > 0 && !outcome->status)
		vector_push(lines, word_until(arena, batch, outcome));
}
