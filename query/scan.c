#include "query/scan.h"

#include "base/thread_pool.h"
#include "query/replay/path_rows.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
	/* With fewer, a thread costs more to start than it saves. */
	BLOCKS_PER_THREAD_MIN = 8,
	SPINS_MAX = 200,
};

uint32_t scan_event(const struct replay *replay, size_t entry)
{
	size_t blocks = replay_block_count(replay);
	return entry < blocks ? replay_block_info(replay, entry)->event
			      : (uint32_t)(entry - blocks);
}

enum stage {
	STAGE_NOTING,
	STAGE_PLACING,
	STAGE_OTHER,
};

static enum stage stage_of(const struct replay *replay, size_t entry)
{
	const struct description *description = replay_description(replay);
	uint32_t event = scan_event(replay, entry);
	if (is_sampling_member(description, event))
		return STAGE_PLACING;
	return event_leads(description, event) && group_has_sampling_members(description, event)
		       ? STAGE_NOTING
		       : STAGE_OTHER;
}

void scan_order(const struct replay *replay, bool rests, u32_vector *order)
{
	size_t blocks = replay_block_count(replay);
	size_t all = blocks + (rests ? replay_description(replay)->events.count : 0);
	for (enum stage stage = 0; stage <= STAGE_OTHER; stage++)
		for (uint32_t entry = 0; entry < (stage == STAGE_PLACING ? all : blocks); entry++)
			if (stage_of(replay, entry) == stage)
				vector_push(order, entry);
}

struct error *scan_load(const struct replay *replay, struct block_reader *reader,
			struct read_ahead *ahead, size_t entry, struct account *account,
			struct block *block)
{
	if (entry >= replay_block_count(replay))
		return NULL;
	TRY(ahead ? read_ahead_next(ahead, block) : block_reader_load(reader, entry, block));
	if (account && is_sampling_member(replay_description(replay), block->event))
		block_reader_account(reader, block, account);
	return NULL;
}

void scan_place(const struct replay *replay, struct members *members, size_t entry,
		struct block *block)
{
	if (entry >= replay_block_count(replay))
		members_place_rest(members, scan_event(replay, entry), block);
	else if (stage_of(replay, entry) == STAGE_PLACING)
		members_place(members, block);
	else if (stage_of(replay, entry) == STAGE_NOTING)
		members_note_leader(members, block);
}

void scan_select(const struct replay *replay, struct block_reader *reader, struct account *account,
		 struct block *block)
{
	bool is_member = is_sampling_member(replay_description(replay), block->event);
	block_reader_select(reader, is_member ? NULL : account, block);
}

/* What one thread has to itself. */
struct scan_worker {
	struct account account;
	struct error *error;
	size_t failed_at;
};

struct scan {
	const struct scan_request *request;
	u32_vector order;
	atomic_size_t next; /* in `order` */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	atomic_size_t placed; /* how many have been through scan_place() */
	atomic_bool stopped;
	struct scan_worker workers[SCAN_THREADS_MAX];
};

static void scan_deinit(struct scan *scan)
{
	vector_deinit(&scan->order);
	for (size_t i = 0; i < SCAN_THREADS_MAX; i++) {
		account_deinit(&scan->workers[i].account);
		error_destroy(scan->workers[i].error);
	}
}

/* A thread that leaves early, even for lack of memory, must not keep the others waiting. */
static void stop_scan(struct scan **unfinished)
{
	struct scan *scan = *unfinished;
	if (!scan)
		return;
	pthread_mutex_lock(&scan->lock);
	scan->stopped = true;
	pthread_cond_broadcast(&scan->changed);
	pthread_mutex_unlock(&scan->lock);
}

/* False if the scan was stopped. */
static bool place_in_turn(struct scan *scan, size_t at, struct block *block)
{
	if (stage_of(scan->request->replay, scan->order.items[at]) == STAGE_OTHER)
		return true;
	/* The turn mostly comes sooner than a sleeping thread would wake. */
	for (int spins = 0; spins < SPINS_MAX && scan->placed < at; spins++)
		sched_yield();
	pthread_mutex_lock(&scan->lock);
	while (scan->placed < at && !scan->stopped)
		pthread_cond_wait(&scan->changed, &scan->lock);
	pthread_mutex_unlock(&scan->lock);
	if (scan->stopped)
		return false;
	scan_place(scan->request->replay, scan->request->members, scan->order.items[at], block);
	pthread_mutex_lock(&scan->lock);
	scan->placed++;
	pthread_cond_broadcast(&scan->changed);
	pthread_mutex_unlock(&scan->lock);
	return true;
}

static void pass_on(const struct scan_request *request, size_t thread, struct block_reader *reader,
		    struct account *account, struct block *block)
{
	scan_select(request->replay, reader, account, block);
	if (request->take)
		request->take(request->context, thread, block);
}

static void read_blocks(void *context, size_t thread)
{
	struct scan *scan = context;
	CLEANUP(stop_scan) struct scan *unfinished = scan;
	const struct scan_request *request = scan->request;
	struct scan_worker *worker = &scan->workers[thread];
	struct account *account = request->account ? &worker->account : NULL;
	AUTO_DESTROY(block_reader) *reader = block_reader_create(request->replay, request->filter);
	if (request->skips_callers || request->notes_only)
		block_reader_skip_callers(reader);
	CLEANUP(block_deinit) struct block block = { 0 };
	for (size_t at; !scan->stopped && (at = scan->next++) < scan->order.count;) {
		worker->failed_at = at;
		worker->error = scan_load(request->replay, reader, NULL, scan->order.items[at],
					  account, &block);
		if (worker->error || (request->members && !place_in_turn(scan, at, &block)))
			return;
		pass_on(request, thread, reader, account, &block);
		struct block_range path = path_blocks_of(request->replay, scan->order.items[at]);
		for (uint32_t i = 0; i < path.count && !request->notes_only; i++) {
			worker->error = block_reader_load(reader, path.first + i, &block);
			if (worker->error)
				return;
			pass_on(request, thread, reader, account, &block);
		}
		if (request->advance && !thread)
			request->advance(request->context, at, scan->order.count);
	}
	unfinished = NULL; /* NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it */
}

size_t threads_worth_using(size_t blocks)
{
	cpu_set_t allowed;
	/* It fails only where there are more CPUs than the set holds. */
	size_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? CPU_SETSIZE
								      : (size_t)CPU_COUNT(&allowed);
	size_t useful = MIN(cpus, blocks / BLOCKS_PER_THREAD_MIN);
	return useful < 2 ? 1 : MIN(useful, SCAN_THREADS_MAX);
}

struct error *scan_blocks(const struct scan_request *request)
{
	CLEANUP(scan_deinit)
	struct scan scan = { request, .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_cond_init(&scan.changed, NULL);
	scan_order(request->replay, request->members, &scan.order);
	/* These are read along with their stored blocks, which are thus decoded once. */
	size_t kept = 0;
	vector_for_each(entry, &scan.order)
		if (!takes_stored_rows(request->replay, *entry))
			scan.order.items[kept++] = *entry;
	scan.order.count = kept;
	while (request->notes_only && scan.order.count &&
	       stage_of(request->replay, *vector_last(&scan.order)) != STAGE_NOTING)
		scan.order.count--;
	AUTO_DESTROY(thread_pool) *pool = thread_pool_create();
	size_t threads = thread_pool_grow(
		pool, request->on_one_thread ? 1 : threads_worth_using(scan.order.count));
	for (size_t i = 0; i < threads; i++)
		account_init(&scan.workers[i].account, replay_description(request->replay));
	thread_pool_run(pool, read_blocks, &scan);
	/* Blocks are claimed in order, so the earliest bad one was always reached by some thread.
	 */
	struct scan_worker *failed = NULL;
	for (struct scan_worker *worker = scan.workers; worker < scan.workers + threads; worker++) {
		if (request->account)
			account_merge(request->account, &worker->account);
		if (worker->error && (!failed || worker->failed_at < failed->failed_at))
			failed = worker;
	}
	return failed ? TAKE(failed->error) : NULL;
}
