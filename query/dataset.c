#include "query/dataset.h"

#include "base/arithmetic.h"
#include "query/answer.h"
#include "query/critical_path.h"
#include "query/replay/peak.h"
#include "query/working_counters.h"

enum {
	STEPS_PER_RECORDING = 1000,
};

struct recording {
	const char *path; /* NULL if `replay` is the caller's */
	struct replay *replay;
	/* A look at some source or at a stretch of time must not cost the sums of the whole. */
	struct sums *first, *latest;
};

struct dataset {
	VECTOR(struct recording) recordings;
	struct debug_cache debug_cache;
	struct working_counters working_counters;
	bool keeps, is_live;
};

struct dataset *dataset_open_briefly(const string_vector *paths)
{
	AUTO_DESTROY(dataset) *dataset = xcalloc(1, sizeof(*dataset));
	vector_for_each(path, paths)
		vector_push(&dataset->recordings, (struct recording){ *path });
	vector_append(&dataset->working_counters.paths, paths->items, paths->count);
	return TAKE(dataset);
}

struct dataset *dataset_open(const string_vector *paths)
{
	struct dataset *dataset = dataset_open_briefly(paths);
	dataset->keeps = true;
	return dataset;
}

struct dataset *dataset_over(struct replay *replay)
{
	AUTO_DESTROY(dataset) *dataset = xcalloc(1, sizeof(*dataset));
	vector_push(&dataset->recordings, (struct recording){ .replay = replay });
	return TAKE(dataset);
}

/* What makes the usual second questions need no reading. */
static void widen_for_keeping(struct group_by *group_by)
{
	group_by->fields |= 1 << FIELD_SYMBOL | 1 << FIELD_COMM | 1 << FIELD_PID | 1 << FIELD_TID |
			    1 << FIELD_REGION;
	group_by->stacks = true;
}

struct dataset *dataset_live(struct replay *replay, const struct query *finest)
{
	AUTO_DESTROY(dataset) *dataset = dataset_over(replay);
	dataset->keeps = dataset->is_live = true;
	replay_keep_few_processes(replay);
	struct group_by group_by = { 0 };
	group_by_add_query(&group_by, finest, replay);
	widen_for_keeping(&group_by);
	dataset->recordings.items->first = sums_create(replay, &group_by, &dataset->debug_cache);
	return TAKE(dataset);
}

static void close_recording(struct recording *recording)
{
	sums_destroy(TAKE(recording->first));
	sums_destroy(TAKE(recording->latest));
	if (recording->path)
		replay_destroy(TAKE(recording->replay));
}

void dataset_destroy(struct dataset *dataset)
{
	if (!dataset)
		return;
	vector_for_each(recording, &dataset->recordings)
		close_recording(recording);
	vector_deinit(&dataset->recordings);
	debug_cache_deinit(&dataset->debug_cache);
	working_counters_deinit(&dataset->working_counters);
	free(dataset);
}

void dataset_add_block(struct dataset *dataset, const struct block *block)
{
	sums_add_arrived(dataset->recordings.items->first, block);
}

void dataset_decay(struct dataset *dataset, double factor)
{
	sums_decay(dataset->recordings.items->first, factor);
}

const struct account *dataset_account(const struct dataset *dataset)
{
	return &dataset->recordings.items->first->account;
}

/* Queries on their way through a dataset. */
struct asking {
	struct dataset *dataset;
	VECTOR(struct answer) answers;
	const struct query *first;
	size_t recordings_done;
};

static void asking_deinit(struct asking *asking)
{
	vector_for_each(answer, &asking->answers)
		answer_deinit(answer);
	vector_deinit(&asking->answers);
}

static void advance(void *context, size_t blocks_done, size_t blocks)
{
	const struct asking *asking = context;
	if (asking->first->advance)
		asking->first->advance(asking->first->progress,
				       asking->recordings_done * STEPS_PER_RECORDING +
					       proportion(STEPS_PER_RECORDING, blocks_done, blocks),
				       asking->dataset->recordings.count * STEPS_PER_RECORDING);
}

static struct error *find_sums(struct asking *asking, struct recording *recording,
			       const struct filter *filter, struct sums **result)
{
	struct dataset *dataset = asking->dataset;
	struct group_by group_by = { 0 };
	vector_for_each(answer, &asking->answers)
		group_by_add_query(&group_by, answer->query, recording->replay);
	if (dataset->keeps && filter->cpus.count)
		group_by.fields |= 1 << FIELD_CPU;
	if (dataset->is_live) {
		*result = recording->first;
		sums_settle_arrived(*result);
		return group_by_covers(&(*result)->group_by, &group_by)
			       ? NULL
			       : error_failure("a live recording is not summed that finely");
	}
	struct sums *kept[] = { recording->first, recording->latest };
	for (size_t i = 0; dataset->keeps && i < ARRAY_SIZE(kept); i++)
		if ((*result = kept[i]) && sums_can_answer(kept[i], &group_by))
			return NULL;

	/* Sums that are kept hold every task, and an answer leaves out those that it must. */
	struct filter reading = { filter->from_ns, filter->to_ns, .conditions = filter->conditions,
				  .replay = filter->replay, .selection = filter->selection };
	/* No second question follows from sums by time or by address, once there are others. */
	if (dataset->keeps && !(recording->first && (group_by.slice_ns || group_by.addresses_in)))
		widen_for_keeping(&group_by);
	if (!dataset->keeps)
		reading = filter_without_code(filter);
	struct sums **slot =
		dataset->keeps && recording->first ? &recording->latest : &recording->first;
	sums_destroy(TAKE(*slot));
	AUTO_DESTROY(sums) *sums = sums_create(recording->replay, &group_by, &dataset->debug_cache);
	TRY(sums_read(sums, &reading, advance, asking));
	*result = *slot = TAKE(sums);
	return NULL;
}

static struct error *ask_recording(struct asking *asking, struct recording *recording)
{
	if (!recording->replay) {
		TRY(replay_open(recording->path, &recording->replay));
		working_counters_confirm(&asking->dataset->working_counters, recording->replay);
	}
	const struct query *first = asking->first;
	/* Sums that are kept hold all tasks, and so the peak of them all. */
	struct filter of_peak = first->filter ? *first->filter : (struct filter){ 0 };
	if (asking->dataset->keeps)
		of_peak = filter_without_shorthands(&of_peak);
	TRY(replay_find_peak(recording->replay, &of_peak));
	bool is_summary = first->ranks_waits && first->hot_code && !first->event &&
			  !view_has_stacks(&first->view) && !asking->dataset->keeps &&
			  asking->dataset->recordings.count == 1;
	if (!asking->dataset->is_live)
		TRY(critical_path_prepare(recording->replay, first->filter,
					  is_summary	       ? PATH_FOR_SUMMARY
					  : first->ranks_waits ? PATH_FOR_WAITS
							       : PATH_UNUSED));
	vector_for_each(answer, &asking->answers)
		TRY(answer_meet(answer, recording->replay));
	struct filter filter = filter_settle(asking->first->filter, recording->replay);
	struct sums *sums = NULL;
	TRY(find_sums(asking, recording, &filter, &sums));
	vector_for_each(answer, &asking->answers)
		TRY(answer_add(answer, sums, &filter, asking->dataset->keeps));
	if (!asking->dataset->keeps && recording->path)
		close_recording(recording);
	asking->recordings_done++;
	return NULL;
}

struct error *dataset_ask_together(struct dataset *dataset, const struct query *queries,
				   struct profile *const *profiles, size_t count)
{
	CLEANUP(asking_deinit) struct asking asking = { dataset, .first = queries };
	vector_resize(&asking.answers, count);
	for (size_t i = 0; i < count; i++) {
		answer_init(&asking.answers.items[i], &queries[i], profiles[i]);
		asking.answers.items[i].has_one_reading =
			count == 1 && dataset->recordings.count == 1 && !dataset->keeps;
	}
	vector_for_each(recording, &dataset->recordings)
		TRY(ask_recording(&asking, recording));
	vector_for_each(answer, &asking.answers)
		TRY(answer_finish(answer));
	return NULL;
}

struct error *dataset_ask(struct dataset *dataset, const struct query *query,
			  struct profile *profile)
{
	return dataset_ask_together(dataset, query, &profile, 1);
}
