#include "query/sums.h"

#include "base/arithmetic.h"
#include "base/thread_pool.h"

#include <sched.h>
#include <stdatomic.h>

enum {
	/* With fewer, a thread costs more to start than it saves. */
	BLOCKS_PER_THREAD_MIN = 8,
};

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
	return TAKE(sums);
}

void sums_destroy(struct sums *sums)
{
	if (!sums)
		return;
	for (size_t i = 0; i < SUM_THREADS_MAX; i++) {
		tally_deinit(&sums->tallies[i]);
		blend_tally_deinit(&sums->blend_tallies[i]);
	}
	sites_deinit(&sums->sites);
	account_deinit(&sums->account);
	account_deinit(&sums->arrived);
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

/* What one thread of a reading has to itself. */
struct scan_worker {
	struct account account;
	struct error *error;
	size_t failed_block;
};

/* What the threads of one reading share. */
struct scan {
	struct sums *sums;
	const struct filter *filter;
	void (*advance)(void *context, size_t blocks_done, size_t blocks);
	void *context;
	atomic_size_t next_block;
	struct scan_worker workers[SUM_THREADS_MAX];
};

static void scan_deinit(struct scan *scan)
{
	for (size_t i = 0; i < SUM_THREADS_MAX; i++) {
		account_deinit(&scan->workers[i].account);
		error_destroy(scan->workers[i].error);
	}
}

static void sum_blocks(void *context, size_t number)
{
	struct scan *scan = context;
	struct scan_worker *worker = &scan->workers[number];
	AUTO_DESTROY(block_reader) *reader = block_reader_create(scan->sums->replay, scan->filter);
	CLEANUP(block_deinit) struct block block = { 0 };
	size_t blocks = replay_block_count(scan->sums->replay);
	for (size_t index; (index = atomic_fetch_add(&scan->next_block, 1)) < blocks;) {
		worker->error = block_reader_read(reader, index, &worker->account, &block);
		if (worker->error) {
			worker->failed_block = index;
			atomic_store(&scan->next_block, blocks);
			break;
		}
		add_block(scan->sums, number, &block, scan->sums->group_by.addresses_in);
		if (!number)
			scan->advance(scan->context, index, blocks);
	}
}

static size_t threads_worth_using(const struct replay *replay)
{
	cpu_set_t allowed;
	/* It fails only where there are more CPUs than the set holds. */
	size_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? CPU_SETSIZE
								      : (size_t)CPU_COUNT(&allowed);
	size_t useful = MIN(cpus, replay_block_count(replay) / BLOCKS_PER_THREAD_MIN);
	return useful < 2 ? 1 : MIN(useful, SUM_THREADS_MAX);
}

/* Blocks are claimed in order, so the earliest bad one was always reached by some thread. */
static struct error *take_earliest_error(struct scan_worker *workers, size_t count)
{
	struct scan_worker *earliest = NULL;
	for (struct scan_worker *worker = workers; worker < workers + count; worker++)
		if (worker->error && (!earliest || worker->failed_block < earliest->failed_block))
			earliest = worker;
	return earliest ? TAKE(earliest->error) : NULL;
}

struct error *sums_read(struct sums *sums, const struct filter *filter,
			void (*advance)(void *context, size_t blocks_done, size_t blocks),
			void *context)
{
	CLEANUP(scan_deinit) struct scan scan = { sums, filter, advance, context };
	struct account *account = &sums->account;
	AUTO_DESTROY(thread_pool) *pool = thread_pool_create();
	/* A field of rows may have millions of values, and each thread would hold them all. */
	size_t threads = thread_pool_grow(
		pool, sums->group_by.of_rows_count ? 1 : threads_worth_using(sums->replay));
	for (size_t i = 0; i < threads; i++)
		account_init(&scan.workers[i].account, account->description);
	thread_pool_run(pool, sum_blocks, &scan);
	for (size_t i = 0; i < threads; i++)
		account_merge(account, &scan.workers[i].account);
	TRY(take_earliest_error(scan.workers, threads));
	replay_finish_account(sums->replay, filter, account);
	return NULL;
}
