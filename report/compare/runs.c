/* Sums each recording of a variant by code. */
#include "base/output.h"
#include "query/calls.h"
#include "query/dataset.h"
#include "query/ratios.h"
#include "query/sampling_error.h"
#include "report/compare/builder.h"

#include <math.h>

/* The work on one recording. */
struct run_reading {
	struct replay *replay;
	struct dataset *dataset;
	struct profile profile;
	struct calls calls;
	const struct account *account;
	u32_vector places;
};

static void reading_deinit(struct run_reading *reading)
{
	profile_deinit(&reading->profile);
	calls_deinit(&reading->calls);
	dataset_destroy(reading->dataset);
	vector_deinit(&reading->places);
	replay_destroy(reading->replay);
}

/* After an error, `*kind` is that of the finding to make of it. */
static struct error *sum_whole_recording(struct comparison_builder *builder, const char *path,
					 struct run_reading *reading, enum finding_kind *kind)
{
	*kind = FINDING_DAMAGED;
	TRY(replay_open(path, &reading->replay));
	const struct recording_status *recording_status = replay_status(reading->replay);
	if (recording_status->damaged_places)
		return error_failure("%s: the recording is damaged; copy or record it again", path);
	if (!recording_status->ended) {
		*kind = FINDING_INCOMPLETE;
		return error_failure("%s: the recording is incomplete; record it again", path);
	}
	working_counters_confirm(&builder->working_counters, reading->replay);
	reading->dataset = dataset_over(reading->replay);
	struct query query = builder->request->query;
	/* What is small depends on all runs. */
	query.view.least_share = 0;
	query.view.limit = 0;
	query.allows_absent_root = true;
	query.calls = builder->request->by_call ? &reading->calls : NULL;
	TRY(dataset_ask(reading->dataset, &query, &reading->profile));
	reading->account = dataset_account(reading->dataset);
	return NULL;
}

static const char *name_events(struct comparison *comparison, const struct account *account)
{
	CLEANUP(output_deinit) struct output names;
	output_init(&names, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = 0; i < account->events.count; i++)
		if (!account->events.items[i].unavailable)
			output_printf(&names, "%s%s", names.buffer.count ? "," : "",
				      account->description->events.items[i].name);
	return comparison_keep(comparison, names.buffer.count ? output_text(&names) : "none");
}

static struct run_event measure_event(const struct run_reading *reading, uint32_t index)
{
	const struct profile_event *sums = &reading->profile.events.items[index];
	const struct amount *total = &reading->profile.total.amounts[index];
	const struct event *event = sums->derived
					    ? &(struct event){ 0 }
					    : &reading->account->description->events.items[index];
	double factor = sums->derived ? 1 : estimate_factor(&reading->account->events.items[index]);
	uint64_t period = event->flags & EVENT_SAMPLES ? event_fixed_period(event) : 0;
	double weight = total->samples ? (double)sums->sampled / (double)total->samples
				       : (double)(period ?: total->count);
	/* Each wait has its own length, which is no sample of anything. The path has samples too.
	 */
	if ((sums->kind == EVENT_KIND_DURATION && index != profile_path_event(&reading->profile)) ||
	    sums->derived || sums->kind == EVENT_KIND_SIGNED)
		weight = 1;
	return (struct run_event){
		.counted = true,
		.user_only = event->flags & EVENT_USER_ONLY,
		.is_exact =
			event->flags & EVENT_SAMPLES && factor * weight == 1 && !sums->is_weighed,
		.total = factor * count_as_real(sums->kind, total->count),
		.total_resolution = sums->total_from_kernel ? 1 : factor * weight,
		.factor = factor,
		.weight = factor * weight,
		.gap_and_tail = factor * count_as_real(sums->kind, sums->gap + sums->tail),
		.period = sums->leader == index ? period : 0,
	};
}

/* A run that was recorded without a metric set lacks its metrics. */
static double metric_in(const struct comparison *comparison, const struct profile *profile,
			const struct profile_row *row, uint32_t event)
{
	const struct metric *metric =
		metric_named(&profile->metrics, comparison->events.items[event].name);
	return metric ? row_metric(profile, row, metric) : NAN;
}

static void measure_events(struct comparison_builder *builder, const struct run_reading *reading,
			   struct run *run)
{
	const struct account *account = reading->account;
	struct comparison *comparison = builder->comparison;
	/* Without the kernel's totals (perf.data, a filter), the span is the samples'. */
	bool timed = false, any_count = false;
	run->events = arena_alloc(&builder->arena, comparison->events.count * sizeof(*run->events));
	for (uint32_t i = 0; i < reading->places.count; i++) {
		uint32_t *place = &reading->places.items[i];
		if (reading->profile.events.items[i].unavailable)
			*place = NO_EVENT;
		if (*place == NO_EVENT)
			continue;
		run->events[*place] = measure_event(reading, i);
		run->events[*place].filter = comparison_keep(
			comparison, event_filter(account->description, i) ?: "none");
		timed |= reading->profile.events.items[i].total_from_kernel;
		any_count |= reading->profile.total.amounts[i].count != 0;
		struct compared_event *event = &comparison->events.items[*place];
		event->estimated |= run->events[*place].factor != 1 ||
				    row_error(&reading->profile, &reading->profile.total, i) > 0;
		event->borrows_samples |= event_borrows_samples(&reading->profile, i);
	}
	/* The kernel's 0 for a target that ran is a measurement. */
	run->empty = !any_count && (!timed || findings_have(&account->findings, FINDING_IDLE));
	uint64_t wall_ns = replay_status(reading->replay)->summary.wall_ns;
	run->events[builder->wall_event] = (struct run_event){
		.counted = wall_ns && timed,
		.total = (double)wall_ns,
		.factor = 1,
	};
	for (uint32_t i = builder->wall_event + 1; i < comparison->events.count; i++) {
		double value = metric_in(comparison, &reading->profile, &reading->profile.total, i);
		run->events[i] = (struct run_event){ !isnan(value), .total = value, .factor = 1 };
	}
}

static struct measurement measure_amount(const struct run_reading *reading, const struct run *run,
					 const struct amount *amounts, uint32_t index)
{
	const struct profile_event *events = reading->profile.events.items;
	const struct run_event *event = &run->events[reading->places.items[index]];
	const struct amount *amount = &amounts[index];
	if (events[index].derived) {
		struct measurement sum = { (double)amount->count };
		for (uint32_t part = 0; part < index; part++)
			if (events[part].part_of == index &&
			    reading->places.items[part] != NO_EVENT)
				sum.sampling_variance += measure_amount(reading, run, amounts, part)
								 .sampling_variance;
		return sum;
	}
	double count = event->factor * count_as_real(events[index].kind, amount->count);
	if (events[index].is_weighed)
		return (struct measurement){ count, variance_as_real(amount->variance) };
	double weight = amount->samples ? count / (double)amount->samples : event->weight;
	/* The number of samples is taken as Poisson. */
	return (struct measurement){ count, event->is_exact ? 0 : count * fmax(weight, 1) };
}

static void keep_shares(struct comparison_builder *builder, const struct run_reading *reading,
			struct run *run)
{
	AUTO_VECTOR VECTOR(struct share) shares = { 0 };
	AUTO_VECTOR u32_vector callers = { 0 }; /* by depth */
	vector_reserve(&callers, 1);
	profile_for_each_row(own, &reading->profile)
	{
		struct profile_row row = row_with_callees(own);
		uint32_t code =
			inventory_code(&builder->inventory, row.key,
				       row.depth ? callers.items[row.depth - 1] : NO_CALLER);
		vector_resize(&callers, row.depth + 1);
		*vector_last(&callers) = code;
		for (uint32_t i = 0; i < reading->places.count; i++) {
			uint32_t place = reading->places.items[i];
			bool is_unknown = row_has_part(&reading->profile, &row, i) &&
					  row_lacks_count(&reading->profile, &row, i);
			if (place != NO_EVENT && (row.amounts[i].count || is_unknown))
				vector_push(&shares, (struct share){ code, place,
								     measure_amount(reading, run,
										    row.amounts, i),
								     is_unknown });
		}
		for (uint32_t i = builder->wall_event + 1; i < builder->comparison->events.count;
		     i++) {
			double value = metric_in(builder->comparison, &reading->profile, &row, i);
			if (!isnan(value))
				vector_push(&shares, (struct share){ code, i, { value } });
		}
	}
	run->share_count = shares.count;
	run->shares = xreallocarray(TAKE(shares.items), shares.count + 1, sizeof(*run->shares));
}

static void keep_calls(struct comparison_builder *builder, const struct run_reading *reading,
		       struct run *run)
{
	const struct profile *profile = &reading->profile;
	const struct comparison *comparison = builder->comparison;
	AUTO_VECTOR VECTOR(struct share) shares = { 0 };
	vector_for_each(row, &reading->calls.rows) {
		struct row_key key = *row->key;
		uint32_t code = inventory_code(&builder->inventory, &key, NO_CALLER);
		for (size_t i = 0; row->calls && i <= reading->calls.wall; i++) {
			uint32_t place = i < reading->calls.wall ? reading->places.items[i]
								 : builder->wall_event;
			double mean = (double)row->spreads[i].sum / (double)row->calls;
			if (place != NO_EVENT && calls_have_event(profile, i))
				vector_push(&shares, (struct share){ code, place, { mean } });
		}
		for (uint32_t i = builder->wall_event + 1; i < comparison->events.count; i++)
			vector_for_each(metric, &profile->metrics) {
				double value = region_metric(profile, row, metric);
				if (!strcmp(metric->name, comparison->events.items[i].name) &&
				    !isnan(value))
					vector_push(&shares, (struct share){ code, i, { value } });
			}
	}
	run->share_count = shares.count;
	run->shares = xreallocarray(TAKE(shares.items), shares.count + 1, sizeof(*run->shares));
}

static void keep_remarks(struct comparison_builder *builder, struct run_set *set,
			 const struct run_reading *reading)
{
	const struct run *run = vector_last(&set->runs);
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	bool emptied = run->empty && filter_is_active(builder->request->query.filter);
	/* few-samples would be dropped if the other runs have enough. */
	if (emptied)
		findings_add(&findings, FINDING_EMPTY_RUN,
			     "nothing passes the filters, so it is averaged in as 0; widen them");
	vector_for_each(finding, &reading->profile.findings.list)
		/* The rows of a comparison have their own mark for blends. */
		if (finding->kind != FINDING_BLENDED ||
		    findings_have(&reading->account->findings, FINDING_BLENDED))
			if (!emptied || finding->kind != FINDING_FEW_SAMPLES)
				findings_add_coded(&findings, finding->code, "%s",
						   finding->message);
	int status = replay_status(reading->replay)->summary.exit_status;
	if (status > 0)
		findings_add(
			&findings, FINDING_FAILED_RUN,
			"the command exited with %d, so it may not have done its work; remove the "
			"recording if so",
			status);
	remarks_add(&set->remarks, run->path, &findings);
	set->samples += reading->profile.leader_samples;
}

static const char *keep_subject(struct comparison_builder *builder, const char *subject)
{
	AUTO_FREE char *shown = query_subject(&builder->request->query, subject);
	return comparison_keep(builder->comparison, shown);
}

static struct error *add_run(struct comparison_builder *builder, struct run_set *set,
			     struct run_reading *reading)
{
	struct comparison *comparison = builder->comparison;
	const struct description *description = reading->account->description;
	if (!comparison->events.count)
		TRY(adopt_events(builder, &reading->profile));
	place_events(builder, description, &reading->profile, &reading->places);
	inventory_enter_run(&builder->inventory, reading->replay, builder->runs_read++);
	struct run run = {
		.path = arena_strdup(&builder->arena, replay_path(reading->replay)),
		.cpu_model = comparison_keep(comparison, description->cpu_model),
		.kernel = comparison_keep(comparison, description->kernel),
		.event_names = name_events(comparison, reading->account),
		.batch = description->batch,
		.round = description->round,
		.start_unix_ns = description->start_unix_ns,
	};
	comparison->has_stacks &= description->call_graph != CALL_GRAPH_NONE;
	measure_events(builder, reading, &run);
	(comparison->by_call ? keep_calls : keep_shares)(builder, reading, &run);
	vector_push(&set->runs, run);
	keep_remarks(builder, set, reading);
	struct variant *variant = &comparison->variants.items[set - builder->sets.items];
	if (set->runs.count == 1)
		variant->subject =
			keep_subject(builder, *description->command ? description->command
								    : description->target);
	if (!comparison->work || !run.events[builder->work_event].counted)
		return NULL;
	return cut_run(builder, set,
		       &(struct open_run){ reading->replay, reading->account, reading->places.items,
					   vector_last(&set->runs) });
}

struct error *read_run(struct comparison_builder *builder, struct run_set *set, const char *path)
{
	CLEANUP(reading_deinit) struct run_reading reading = { 0 };
	enum finding_kind kind;
	AUTO_DESTROY(error) *flaw = sum_whole_recording(builder, path, &reading, &kind);
	if (!flaw)
		return add_run(builder, set, &reading);
	if (set->files.count == 1 || flaw->code == ERROR_USAGE)
		return TAKE(flaw);
	if (!set->runs.count && path == *vector_last(&set->files))
		return error_prefix(TAKE(flaw), "none of the %zu recordings in %s can be used: ",
				    set->files.count, variant_of(builder, set)->path);
	builder->comparison->complete = false;
	findings_add(&builder->comparison->findings, kind, "left out %s", flaw->message);
	return NULL;
}
