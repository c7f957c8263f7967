#include "query/dataset.h"
#include "report/compare/builder.h"

static void builder_deinit(struct comparison_builder *builder)
{
	vector_for_each(set, &builder->sets) {
		vector_for_each(run, &set->runs) {
			free(run->shares);
			free(run->pieces);
		}
		vector_deinit(&set->files);
		vector_deinit(&set->runs);
		remarks_deinit(&set->remarks);
		vector_deinit(&set->interval_sums);
		map_deinit(&set->interval_sum_by_key);
	}
	vector_deinit(&builder->sets);
	vector_deinit(&builder->chosen_events);
	inventory_deinit(&builder->inventory);
	working_counters_deinit(&builder->working_counters);
	arena_deinit(&builder->arena);
}

static struct error *read_variants(struct comparison_builder *builder)
{
	const struct comparison_request *request = builder->request;
	vector_resize(&builder->sets, request->paths->count);
	string_vector *all = &builder->working_counters.paths;
	size_t done = 0;
	for (size_t i = 0; i < builder->sets.count; i++) {
		const char *path = comparison_keep(builder->comparison, request->paths->items[i]);
		vector_push(&builder->comparison->variants, (struct variant){ path });
		string_vector *files = &builder->sets.items[i].files;
		TRY(list_recordings(path, &builder->arena, files));
		vector_append(all, files->items, files->count);
	}
	vector_for_each(set, &builder->sets) {
		vector_for_each(path, &set->files) {
			TRY(read_run(builder, set, *path));
			if (request->advance)
				request->advance(request->context, ++done, all->count);
		}
		map_deinit(&set->interval_sum_by_key);
	}
	return NULL;
}

static struct error *pair_with_base(struct comparison_builder *builder, const struct run_set *set)
{
	struct comparison *comparison = builder->comparison;
	AUTO_VECTOR u32_vector shared = { 0 };
	TRY(share_events(builder, set, &shared));
	const u32_vector events = { .items = shared.items,
				    .count = builder->chosen_events.count ?: shared.count };
	CLEANUP(lineup_deinit) struct run_lineup lineup;
	lineup_init(&lineup, builder, set);
	vector_push(&comparison->pairings,
		    (struct pairing){ comparison->variants.items,
				      variant_of(builder, set),
				      { lineup.runs[0].count, lineup.runs[1].count },
				      lineup.paired });
	struct pairing *pairing = vector_last(&comparison->pairings);
	compare_totals(builder, &lineup, &events, pairing);
	compare_rows(builder, &lineup, &events, pairing);
	if (comparison->view.root && builder->inventory.codes.count == CODE_TAIL + 1)
		return error_failure("no run has a sample in '%s' or below it; 'compare "
				     "--children' lists the functions",
				     comparison->view.root);
	give_verdicts(builder, &lineup, &shared, pairing);
	if (comparison->work)
		compare_intervals(builder, &lineup, &events, pairing);
	warn_about_pairing(builder, set, &events, pairing);
	warn_about_set(builder, builder->sets.items, events.items[0]);
	warn_about_set(builder, set, events.items[0]);
	return NULL;
}

struct error *comparison_build(const struct comparison_request *request,
			       struct comparison *comparison)
{
	static const enum field fleeting[] = { FIELD_PID, FIELD_TID, FIELD_FILE };
	for (size_t i = 0; i < ARRAY_SIZE(fleeting); i++)
		if (sort_has(&request->query.sort, fleeting[i]))
			return error_usage("--sort %s differs from run to run, so nothing would "
					   "match; try comm",
					   built_in_fields[fleeting[i]].spec.name);
	comparison->sort = request->query.sort;
	comparison->view = request->query.view;
	comparison->complete = comparison->has_stacks = true;
	comparison->by_call = request->by_call;
	comparison->limit = request->limit;
	CLEANUP(builder_deinit)
	struct comparison_builder builder = { request, comparison, .work_event = NO_EVENT };
	inventory_init(&builder.inventory);
	builder.inventory.keeps_suffixes = comparison->view.children;
	TRY(read_variants(&builder));
	inventory_match(&builder.inventory);
	for (size_t i = 1; i < builder.sets.count; i++)
		TRY(pair_with_base(&builder, &builder.sets.items[i]));
	return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
	vector_for_each(pairing, &comparison->pairings) {
		vector_deinit(&pairing->rows);
		vector_deinit(&pairing->unjudged);
		vector_deinit(&pairing->intervals);
	}
	vector_deinit(&comparison->pairings);
	vector_deinit(&comparison->variants);
	vector_deinit(&comparison->events);
	findings_deinit(&comparison->findings);
	string_table_deinit(&comparison->text);
}
