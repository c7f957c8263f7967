#include "query/perfdata/batches.h"

#include "base/thread_pool.h"

#include <pthread.h>

enum {
	BATCH_BYTES = 512 << 10,
	/* They last the user for as long as the other thread may take to catch up. */
	BATCHES = 16,
	RECORDS_AHEAD = 8,
	CACHE_LINE_BYTES = 64,
};

struct batch {
	VECTOR(struct sorted_record) records;
	spent_runs runs; /* that its records, or earlier ones, point into */
};

struct relay {
	const struct perf_file *file;
	struct perf_sorter *sorter;
	struct record_user user;
	struct batch batches[BATCHES];
	struct error *read_error, *use_error;
	pthread_mutex_t catching_up; /* the reader's */
	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	uint64_t filled, used; /* how many batches */
	bool has_stopped[2]; /* by worker */
};

static void free_runs(struct batch *batch)
{
	vector_for_each(bytes, &batch->runs)
		free(*bytes);
	batch->runs.count = 0;
}

static void relay_deinit(struct relay *relay)
{
	for (struct batch *batch = relay->batches; batch < relay->batches + BATCHES; batch++) {
		free_runs(batch);
		vector_deinit(&batch->runs);
		vector_deinit(&batch->records);
	}
	error_destroy(relay->read_error);
	error_destroy(relay->use_error);
}

static pthread_mutex_t *lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static void unlock(pthread_mutex_t **mutex)
{
	if (*mutex)
		pthread_mutex_unlock(*mutex);
}

/* False after the last record. */
static bool fill_batch(struct relay *relay, struct batch *batch)
{
	struct perf_sorter *sorter = relay->sorter;
	free_runs(batch);
	batch->records.count = 0;
	perf_sorter_leave_runs_in(sorter, &batch->runs);
	struct sorted_record record;
	for (size_t bytes = 0; bytes < BATCH_BYTES; bytes += record.size) {
		struct error *error = perf_sorter_next(sorter, &record);
		if (error || !record.bytes) {
			relay->read_error = error;
			return false;
		}
		vector_push(&batch->records, record);
	}
	return true;
}

/* They are decoded here, as that costs less than fetching the result from another core. */
static struct error *use_batch(struct relay *relay, struct batch batch)
{
	const struct perf_file *file = relay->file;
	struct record_user user = relay->user;
	struct kernel_record record;
	vector_for_each(sorted, &batch.records) {
		if (vector_last(&batch.records) - sorted >= RECORDS_AHEAD)
			for (size_t line = 0; line < 3; line++)
				__builtin_prefetch(sorted[RECORDS_AHEAD].bytes +
						   line * CACHE_LINE_BYTES);
		uint32_t event = file->sources.items[sorted->source].event;
		AUTO_DESTROY(error) *malformed = kernel_record_decode(
			&file->events.items[event].layout, sorted->bytes, sorted->size, &record);
		CLEANUP(unlock)
		__attribute__((unused)) pthread_mutex_t *held =
			record.type == PERF_RECORD_SAMPLE ? NULL : lock(&relay->catching_up);
		TRY(user.use(user.context, sorted, malformed ? NULL : &record));
	}
	return NULL;
}

struct shift {
	struct relay *relay;
	size_t worker;
};

/* Also when memory runs out, so that the other does not wait for ever. */
static void shift_end(const struct shift *shift)
{
	CLEANUP(unlock) __attribute__((unused)) pthread_mutex_t *held = lock(&shift->relay->lock);
	shift->relay->has_stopped[shift->worker] = true;
	pthread_cond_signal(&shift->relay->changed);
}

static bool must_wait(const struct relay *relay, size_t worker)
{
	return relay->filled - relay->used == (worker ? BATCHES : 0);
}

static bool catch_up(struct relay *relay, size_t worker)
{
	CLEANUP(unlock)
	__attribute__((unused)) pthread_mutex_t *held = worker ? lock(&relay->catching_up) : NULL;
	return relay->user.catch_up(relay->user.context, worker);
}

/* Hands over the worker's last batch, if it `had_one`. NULL if there is no next. */
static struct batch *next_batch(struct relay *relay, size_t worker, bool had_one)
{
	uint64_t *count = worker ? &relay->filled : &relay->used;
	{
		CLEANUP(unlock) __attribute__((unused)) pthread_mutex_t *held = lock(&relay->lock);
		*count += had_one;
		/* Waking a thread is dear, so it is left until there is much to do. */
		if (relay->filled - relay->used == BATCHES / 2)
			pthread_cond_signal(&relay->changed);
		/* So that what was put off stays little where neither ever waits. */
		if (!must_wait(relay, worker) && (!worker || *count % BATCHES))
			return worker && relay->has_stopped[0] ? NULL
							       : &relay->batches[*count % BATCHES];
	}
	if (!catch_up(relay, worker))
		return NULL;
	CLEANUP(unlock) __attribute__((unused)) pthread_mutex_t *held = lock(&relay->lock);
	while (must_wait(relay, worker) && !relay->has_stopped[!worker])
		pthread_cond_wait(&relay->changed, &relay->lock);
	return must_wait(relay, worker) ? NULL : &relay->batches[*count % BATCHES];
}

static void work(void *context, size_t worker)
{
	struct relay *relay = context;
	CLEANUP(shift_end) __attribute__((unused)) struct shift shift = { relay, worker };
	bool goes_on = true;
	for (struct batch *batch = next_batch(relay, worker, false); batch && goes_on;
	     batch = next_batch(relay, worker, true))
		goes_on = worker ? fill_batch(relay, batch)
				 : !(relay->use_error = use_batch(relay, *batch));
}

struct error *perf_use_records(const struct perf_file *file, struct perf_sorter *sorter,
			       struct record_user user)
{
	CLEANUP(relay_deinit) struct relay relay = { file, sorter, user };
	AUTO_DESTROY(thread_pool) *pool = thread_pool_create();
	/* A small file does not repay a thread. */
	for (size_t done = 0, goes_on = true; goes_on; done++) {
		goes_on = fill_batch(&relay, relay.batches);
		if (goes_on && done == BATCHES && thread_pool_grow(pool, 2) == 2) {
			relay.filled = 1;
			thread_pool_run(pool, work, &relay);
			break;
		}
		TRY(use_batch(&relay, *relay.batches));
		goes_on &= user.catch_up(user.context, 0);
	}
	return relay.use_error ? TAKE(relay.use_error) : TAKE(relay.read_error);
}
