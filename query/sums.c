#include "query/sums.h"

struct sums *sums_create(struct replay *replay, const struct group_by *group_by,
			 struct debug_cache *cache)
{
	AUTO_DESTROY(sums) *sums = xcalloc(1, sizeof(*sums));
	sums->replay = replay;
	sums->group_by = *group_by;
	sums->sites = (struct sites){ replay, &sums->group_by, cache };
	if (group_by->annotated)
		sums->group_by.annotated = sites_keep(&sums->sites, group_by->annotated);
	if (group_by->addresses_in)
		sums->group_by.addresses_in = sites_keep(&sums->sites, group_by->addresses_in);
	pthread_mutex_init(&sums->naming, NULL);
	account_init(&sums->account, replay_description(replay));
	account_init(&sums->arrived, replay_description(replay));
	sums->arrived.forgets_streams = true;
	return TAKE(sums);
}

void sums_destroy(struct sums *sums)
{
	if (!sums)
		return;
	for (size_t i = 0; i < SCAN_THREADS_MAX; i++) {
		tally_deinit(&sums->tallies[i]);
		blend_tally_deinit(&sums->blend_tallies[i]);
	}
	sites_deinit(&sums->sites);
	account_deinit(&sums->account);
	account_deinit(&sums->arrived);
	vector_deinit(&sums->fits);
	free(sums);
}

/* Whether the samples of `leader` place other events too. */
static bool lends_samples(const struct description *description, uint32_t leader)
{
	for (uint32_t i = readout_width(description, leader); --i > 0;)
		if (borrows_samples(description, leader + i))
			return true;
	return false;
}

bool sums_can_answer(const struct sums *sums, const struct group_by *wanted)
{
	const struct group_by *group_by = &sums->group_by;
	const struct description *description = replay_description(sums->replay);
	bool blends = false;
	for (uint32_t event = 0; event < description->events.count; event++)
		blends |= borrows_samples(description, event);
	/* The runs of a function cannot be told from those of its lines. */
	bool same_runs =
		group_by->blends_by_object == wanted->blends_by_object &&
		group_by->inlined == wanted->inlined &&
		!((group_by->fields ^ wanted->fields) & (1 << FIELD_SRCLINE | 1 << FIELD_ADDRESS));
	return group_by_covers(group_by, wanted) &&
	       (!blends || same_runs || !group_by_has(wanted, FIELD_SYMBOL));
}

static void unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

static void number_under_lock(struct sums *sums, const struct block *block, struct tally *tally)
{
	CLEANUP(unlock) pthread_mutex_t *mutex = &sums->naming;
	pthread_mutex_lock(mutex);
	/* A thread that ran out of memory in here has left the sites half made. */
	if (sums->is_naming)
		out_of_memory();
	sums->is_naming = true;
	sites_number_block(&sums->sites, block, &tally->site_by_location);
	sums->is_naming = false;
}

/* `by_function`: addresses are kept only to annotate a function, which is judged as a whole. */
static void add_block(struct sums *sums, size_t thread, const struct block *block, bool by_function)
{
	const struct description *description = replay_description(sums->replay);
	struct tally *tally = &sums->tallies[thread];
	if (group_by_has_sites(&sums->group_by))
		number_under_lock(sums, block, tally);
	else
		sites_number_block(&sums->sites, block, &tally->site_by_location);
	tally_add_block(tally, &sums->group_by, description, block);
	if (group_by_has(&sums->group_by, FIELD_SYMBOL) && lends_samples(description, block->event))
		blend_tally_add_block(&sums->blend_tallies[thread], block,
				      tally->site_by_location.items,
				      sums->group_by.blends_by_object ? RUN_IN_OBJECT
				      : by_function		      ? RUN_IN_FUNCTION
								      : RUN_IN_SITE);
}

void sums_add_arrived(struct sums *sums, const struct block *block)
{
	account_add_block(&sums->arrived, block);
	add_block(sums, 0, block, true);
}

void sums_settle_arrived(struct sums *sums)
{
	account_deinit(&sums->account);
	account_init(&sums->account, sums->arrived.description);
	sums->account.forgets_streams = true;
	account_merge(&sums->account, &sums->arrived);
	replay_finish_account(sums->replay, NULL, &sums->account);
}

void sums_decay(struct sums *sums, double factor)
{
	CLEANUP(tally_deinit) struct tally old = sums->tallies[0];
	sums->tallies[0] = (struct tally){ 0 };
	tally_add_scaled(sums->tallies, &old, &sums->sites, factor, ++sums->decays);
	blend_tally_scale(sums->blend_tallies, factor);
}

struct summing {
	struct sums *sums;
	void (*advance)(void *context, size_t blocks_done, size_t blocks);
	void *context;
};

static void take_block(void *context, size_t thread, const struct block *block)
{
	struct sums *sums = ((struct summing *)context)->sums;
	add_block(sums, thread, block, sums->group_by.addresses_in);
}

static void tell_progress(void *context, size_t blocks_done, size_t blocks)
{
	const struct summing *summing = context;
	summing->advance(summing->context, blocks_done, blocks);
}

struct error *sums_read(struct sums *sums, const struct filter *filter,
			void (*advance)(void *context, size_t blocks_done, size_t blocks),
			void *context)
{
	const struct description *description = replay_description(sums->replay);
	bool has_members = false;
	for (uint32_t event = 0; event < description->events.count; event++)
		has_members |= is_sampling_member(description, event);
	sums->follows_leaders = members_can_follow_leaders(sums->replay);
	AUTO_DESTROY(members) *members =
		has_members && sums->follows_leaders
			? members_create(sums->replay, filter, sums->group_by.slice_ns)
			: NULL;
	/* A field of rows may have millions of values, and each thread would hold them all. */
	TRY(scan_blocks(&(struct scan_request){ sums->replay, filter, members,
						.on_one_thread = sums->group_by.of_rows_count,
						&sums->account, take_block, tell_progress,
						&(struct summing){ sums, advance, context },
						.skips_callers = !sums->group_by.stacks }));
	for (uint32_t event = 0; members && event < description->events.count; event++)
		vector_push(&sums->fits, members_fit(members, event));
	replay_finish_account(sums->replay, filter, &sums->account);
	return NULL;
}
