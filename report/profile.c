#include "report/profile.h"

#include "base/arithmetic.h"
#include "report/blend.h"
#include "report/events.h"
#include "report/remarks.h"
#include "report/rows.h"
#include "report/scan.h"

enum {
	STEPS_PER_RECORDING = 1000,
};

/* The work on one recording. */
struct pass {
	const struct profile_request *request;
	size_t recordings_done;
	const struct description *description;
	struct tally tallies[SCAN_THREADS_MAX];
	struct blend_tally blend_tallies[SCAN_THREADS_MAX];
};

static void pass_deinit(struct pass *pass)
{
	for (size_t i = 0; i < SCAN_THREADS_MAX; i++) {
		tally_deinit(&pass->tallies[i]);
		blend_tally_deinit(&pass->blend_tallies[i]);
	}
}

static void tally_block(void *context, size_t thread, const struct block *block)
{
	struct pass *pass = context;
	tally_add_block(&pass->tallies[thread], block);
	blends_count_block(&pass->blend_tallies[thread], &pass->request->sort, pass->description,
			   block);
}

static void advance(void *context, size_t blocks_done, size_t blocks)
{
	const struct pass *pass = context;
	const struct profile_request *request = pass->request;
	request->advance(request->context,
			 pass->recordings_done * STEPS_PER_RECORDING +
				 proportion(STEPS_PER_RECORDING, blocks_done, blocks),
			 request->paths->count * STEPS_PER_RECORDING);
}

static struct error *sum_recording(const struct profile_request *request, struct profile *profile,
				   struct replay *replay, const uint32_t *places,
				   struct account *account, struct blends *blends)
{
	CLEANUP(pass_deinit)
	struct pass pass = { request, profile->sources.count - 1, account->description };
	for (size_t i = 0; i < SCAN_THREADS_MAX; i++)
		pass.tallies[i].sort = &profile->sort;
	struct scan scan = { replay, request->filter, tally_block,
			     request->advance ? advance : NULL, &pass };
	TRY(scan_run(&scan, account));
	for (size_t i = 0; i < SCAN_THREADS_MAX; i++) {
		const struct tallied from = { replay, account, places };
		rows_add_tally(profile, &from, &pass.tallies[i]);
		blends_add_tally(blends, profile, &from, &pass.blend_tallies[i]);
		tally_deinit(&pass.tallies[i]);
		pass.tallies[i] = (struct tally){ 0 };
	}
	events_add_account(profile, account, places);
	profile->complete &= account->complete;
	return NULL;
}

static void add_source(struct profile *profile, const struct replay *replay)
{
	const struct description *description = replay_description(replay);
	const struct condition *condition = replay_condition(replay);
	const char *subject = *description->target ? description->target : description->command;
	uint64_t span_ns = subtract_or_zero(replay_end_ns(replay), description->start_ns);
	vector_push(&profile->sources,
		    (struct profile_source){
			    .path = profile_keep(profile, replay_path(replay)),
			    .subject = profile_keep(profile, subject),
			    .duration_ns = condition->ended ? condition->summary.wall_ns : span_ns,
		    });
}

static struct error *add_recording(const struct profile_request *request, const char *path,
				   struct profile *profile, struct remarks *remarks,
				   struct blends *blends)
{
	AUTO_DESTROY(replay) *replay = NULL;
	TRY(replay_open(path, &replay));
	add_source(profile, replay);
	if (profile->sources.count == 1)
		TRY(events_adopt(profile, replay_description(replay), request));
	AUTO_VECTOR u32_vector places = { 0 };
	TRY(events_match(profile, replay, &places));

	CLEANUP(account_deinit) struct account account;
	account_init(&account, replay_description(replay));
	TRY(sum_recording(request, profile, replay, places.items, &account, blends));
	if (request->observe)
		TRY(request->observe(request->observer, profile,
				     &(struct tallied){ replay, &account, places.items }));
	remarks_add(remarks, profile, &account.findings);
	return request->examine ? request->examine(request->context, replay, &account) : NULL;
}

struct error *profile_build(const struct profile_request *request, struct profile *profile)
{
	const struct filter *filter = request->filter;
	profile->sort = request->sort;
	profile->complete = true;
	profile->filtered = filter_is_active(filter);
	profile->cut_in_time = filter && (filter->from_ns || filter->to_ns);
	CLEANUP(remarks_deinit) struct remarks remarks = { 0 };
	CLEANUP(blends_deinit) struct blends blends = { 0 };
	vector_for_each(path, request->paths)
		TRY(add_recording(request, *path, profile, &remarks, &blends));
	TRY(events_settle_main(profile, request->event != NULL));
	rows_finish(profile);
	events_finish(profile);
	remarks_finish(&remarks, profile);
	blends_finish(&blends, profile);
	return NULL;
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->sources);
	vector_deinit(&profile->events);
	metrics_deinit(&profile->metrics);
	vector_deinit(&profile->rows);
	findings_deinit(&profile->findings);
	vector_deinit(&profile->amounts);
	string_table_deinit(&profile->text);
	string_table_deinit(&profile->keys);
}
