#include "query/perfdata/batches.h"

#include "base/thread_pool.h"

enum {
	/* Large enough to repay the waking of a thread, and small enough to stay in a cache. */
	BATCH_BYTES = 1 << 20,
};

/* In a batch, each is cut off after the last value that it has. */
struct entry {
	struct sorted_record sorted;
	uint32_t size;
	bool is_malformed;
	struct kernel_record record;
};

struct batch {
	uint8_t *entries;
	size_t size;
	spent_runs runs; /* that the entries may point into */
};

struct relay {
	const struct perf_file *file;
	struct perf_sorter *sorter;
	struct record_user user;
	struct batch filled, used;
	struct error *read_error, *use_error;
	bool ended, is_alone;
};

static void free_runs(struct batch *batch)
{
	vector_for_each(bytes, &batch->runs)
		free(*bytes);
	batch->runs.count = 0;
}

static void batch_deinit(struct batch *batch)
{
	free_runs(batch);
	vector_deinit(&batch->runs);
	free(batch->entries);
}

static void relay_deinit(struct relay *relay)
{
	batch_deinit(&relay->filled);
	batch_deinit(&relay->used);
	error_destroy(relay->read_error);
	error_destroy(relay->use_error);
}

static struct error *fill_batch(struct relay *relay)
{
	const struct perf_file *file = relay->file;
	free_runs(&relay->filled);
	struct batch batch = { relay->filled.entries };
	for (size_t bytes = 0; batch.size + bytes < BATCH_BYTES;) {
		struct entry *entry = (struct entry *)(void *)(batch.entries + batch.size);
		struct error *error = perf_sorter_next(relay->sorter, &entry->sorted);
		if (error || !entry->sorted.bytes) {
			relay->ended = true;
			relay->filled.size = batch.size;
			return error;
		}
		uint32_t event = file->sources.items[entry->sorted.source].event;
		AUTO_DESTROY(error) *malformed =
			kernel_record_decode(&file->events.items[event].layout, entry->sorted.bytes,
					     entry->sorted.size, &entry->record);
		struct kernel_values *values = &entry->record.values;
		entry->is_malformed = malformed;
		entry->size =
			(uint32_t)((char *)(values->counters + values->count) - (char *)entry);
		batch.size += entry->size;
		bytes += entry->sorted.size;
	}
	relay->filled.size = batch.size;
	return NULL;
}

static struct error *use_batch(struct batch batch, struct record_user user)
{
	for (size_t at = 0; at < batch.size;) {
		struct entry *entry = (struct entry *)(void *)(batch.entries + at);
		at += entry->size;
		TRY(user.use(user.context, &entry->sorted,
			     entry->is_malformed ? NULL : &entry->record));
	}
	return NULL;
}

static void do_share(void *context, size_t worker)
{
	struct relay *relay = context;
	if (!worker)
		relay->use_error = use_batch(relay->used, relay->user);
	if (worker || relay->is_alone)
		relay->read_error = fill_batch(relay);
}

struct error *perf_use_records(const struct perf_file *file, struct perf_sorter *sorter,
			       struct record_user user)
{
	CLEANUP(relay_deinit) struct relay relay = { file, sorter, user };
	relay.filled.entries = xmalloc(BATCH_BYTES + sizeof(struct entry));
	relay.used.entries = xmalloc(BATCH_BYTES + sizeof(struct entry));
	perf_sorter_leave_runs_in(sorter, &relay.filled.runs);
	relay.read_error = fill_batch(&relay);
	AUTO_DESTROY(thread_pool) *pool = thread_pool_create();
	relay.is_alone = relay.ended || thread_pool_grow(pool, 2) < 2;
	while (!relay.ended && !relay.use_error) {
		struct batch next = relay.filled;
		relay.filled = relay.used;
		relay.used = next;
		thread_pool_run(pool, do_share, &relay);
	}
	if (relay.use_error)
		return TAKE(relay.use_error);
	return use_batch(relay.filled, user) ?: TAKE(relay.read_error);
}
