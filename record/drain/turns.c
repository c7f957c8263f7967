#include "record/drain/turns.h"

#include "base/radix.h"

#include <stdatomic.h>

enum {
	/* The last slice is fed while most workers idle, and each one costs a wake-up. */
	SLICES_MAX = 6,
	SLICE_BYTES_MIN = 128 << 10,
	BATCHES_PER_WORKER = 24,
	TURNS_AHEAD = 4,
	TURN_BYTES_FETCHED = 512,
};

/* The record follows, as far as it is in use, and then what the sink has prepared. */
struct turn {
	const struct counter *counter; /* NULL for the end of a ring that was full */
	uint64_t serial;
	uint32_t ring, prepared_at; /* the second is 0 for nothing */
	bool made;
};

/* One worker's part of a slice. */
struct tray {
	byte_vector room;
	VECTOR(struct ranked) turns; /* a time, and a place in the room in words */
	const struct ranked *next, *end; /* once they are sorted */
	struct error *error;
};

struct trays {
	/* Each is written by another thread, and so has cache lines of its own. */
	struct {
		struct tray tray;
		char apart[128];
	} by_worker[2][WORKERS_MAX];
};

struct slice_job {
	struct merger *merger;
	size_t workers, number;
	uint64_t until_ns; /* of the slice that is prepared; 0 for none */
	struct error *error;
	atomic_size_t next __attribute__((aligned(128)));
};

static struct tray *tray_of(const struct slice_job *job, size_t slice, size_t worker)
{
	return &job->merger->trays->by_worker[slice % 2][worker].tray;
}

void trays_destroy(struct trays *trays)
{
	for (size_t i = 0; trays && i < 2 * (size_t)WORKERS_MAX; i++) {
		struct tray *tray = &trays->by_worker[i % 2][i / 2].tray;
		vector_deinit(&tray->room);
		vector_deinit(&tray->turns);
		error_destroy(tray->error);
	}
	free(trays);
}

static size_t add_turn(struct tray *tray, const struct record_run *run,
		       const struct counter *counter)
{
	size_t at = tray->room.count;
	vector_push(&tray->turns, (struct ranked){ run->time_ns, at / sizeof(uint64_t) });
	*(struct turn *)vector_extend(&tray->room, sizeof(struct turn)) =
		(struct turn){ counter, run->serial, run->ring, .made = run->made };
	return at;
}

static void prepare_run(const struct slice_job *job, size_t worker, struct record_run *shared_run)
{
	const struct sink *sink = job->merger->sink;
	struct tray *tray = tray_of(job, job->number, worker);
	const struct counter *counter = NULL;
	struct record_run run = *shared_run; /* its neighbour in memory is another worker's */
	for (size_t fetched = run.at, size; run.at < run.bytes.count; run.at += size) {
		struct kernel_record record;
		tray->error = merger_decode(job->merger, &run, &counter, &record, &size);
		if (tray->error)
			return;
		/* A ring keeps its order, even where its times do not. */
		run.time_ns = MAX(run.time_ns, record.time_ns);
		if (run.time_ns >= job->until_ns)
			break;
		fetched = run_fetch_ahead(&run, fetched, size);
		size_t at = add_turn(tray, &run, counter);
		vector_append(&tray->room, &record, record_bytes_in_use(record.values.count));
		size_t prepared_at = tray->room.count;
		sink->sharing->prepare(sink->context, worker, counter, &record, &tray->room);
		if (tray->room.count > prepared_at)
			((struct turn *)(tray->room.items + at))->prepared_at =
				(uint32_t)(prepared_at - at);
	}
	if (run.at == run.bytes.count && run.samples_may_be_lost) {
		add_turn(tray, &run, NULL);
		run.samples_may_be_lost = false;
	}
	*shared_run = run;
}

static void prepare_slice(struct slice_job *job, size_t worker)
{
	struct tray *tray = tray_of(job, job->number, worker);
	struct record_run *runs = job->merger->heap.items;
	size_t count = job->merger->heap.count,
	       batch = count / job->workers / BATCHES_PER_WORKER + 1;
	tray->room.count = tray->turns.count = 0;
	for (size_t first; (first = atomic_fetch_add(&job->next, batch)) < count;)
		for (size_t at = first; at < MIN(first + batch, count) && !tray->error; at++) {
			if (at + 1 < MIN(first + batch, count))
				run_fetch_ahead(&runs[at + 1], runs[at + 1].at, 0);
			if (runs[at].time_ns < job->until_ns && runs[at].at < runs[at].bytes.count)
				prepare_run(job, worker, &runs[at]);
		}
	/* The sink may copy the last record whole. */
	vector_reserve(&tray->room, tray->room.count + sizeof(struct kernel_record));
	vector_reserve(&tray->turns, 2 * tray->turns.count);
	tray->next = radix_sort(tray->turns.items, tray->turns.count);
	tray->end = tray->next + tray->turns.count;
}

static const struct turn *turn_at(const struct tray *tray, const struct ranked *place)
{
	return (const void *)(tray->room.items + (size_t)place->item * sizeof(uint64_t));
}

static bool comes_first(const struct tray *a, const struct tray *b)
{
	return a->next->key != b->next->key
		       ? a->next->key < b->next->key
		       : turn_at(a, a->next)->serial < turn_at(b, b->next)->serial;
}

static inline __attribute__((always_inline)) void fetch(const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)bytes + at);
}

/* Turns hop from ring to ring, and mostly another core has had their bytes. */
static inline __attribute__((always_inline)) void fetch_ahead(const struct tray *tray)
{
	if (tray->end - tray->next <= 2 * (ptrdiff_t)TURNS_AHEAD)
		return;
	fetch(turn_at(tray, tray->next + 2 * (ptrdiff_t)TURNS_AHEAD), TURN_BYTES_FETCHED);
	const struct turn *soon = turn_at(tray, tray->next + TURNS_AHEAD);
	const struct kernel_record *record = (const void *)(soon + 1);
	if (!soon->counter)
		return;
	fetch(soon->counter, sizeof(*soon->counter) + sizeof(struct value_order));
	if (record->type != PERF_RECORD_SAMPLE)
		return;
	fetch(record->sample.raw, record->sample.raw ? 2 * CACHE_LINE_BYTES : 0);
	fetch(record->sample.registers, record->sample.registers ? 2 * CACHE_LINE_BYTES : 0);
}

static struct error *feed_slice(const struct slice_job *job, size_t slice)
{
	const struct sink *sink = job->merger->sink;
	for (;;) {
		struct tray *first = NULL;
		for (size_t worker = 0; worker < job->workers; worker++) {
			struct tray *tray = tray_of(job, slice, worker);
			if (tray->next < tray->end && (!first || comes_first(tray, first)))
				first = tray;
		}
		if (!first)
			return NULL;
		const struct turn *turn = turn_at(first, first->next++);
		fetch_ahead(first);
		struct kernel_record *record = (void *)(turn + 1);
		if (!turn->counter)
			sink->ring_was_full(sink->context, turn->ring);
		else if (merger_is_news(job->merger, turn->ring, turn->made, record))
			TRY(sink->sharing->feed_prepared(
				sink->context, turn->counter, record,
				turn->prepared_at ? (const char *)turn + turn->prepared_at : NULL));
	}
}

static void take_step(void *context, size_t worker)
{
	struct slice_job *job = context;
	const struct sink *sink = job->merger->sink;
	if (worker)
		sink->sharing->write(sink->context, worker);
	else if (job->number)
		job->error = feed_slice(job, job->number - 1);
	if (job->until_ns)
		prepare_slice(job, worker);
}

static int compare_serials(const void *left, const void *right)
{
	const struct record_run *a = left, *b = right;
	return COMPARE(a->serial, b->serial);
}

struct error *feed_in_turns(struct merger *merger, size_t workers, uint64_t until_ns, double bytes)
{
	merger->trays = merger->trays ?: xcalloc(1, sizeof(*merger->trays));
	uint64_t from_ns = merger->heap.items->time_ns, to_ns = from_ns;
	vector_for_each(run, &merger->heap)
		to_ns = MAX(to_ns, MIN(run->drained_ns, until_ns));
	/* The sort is stable, so a tray keeps the order of two records with one time. */
	vector_sort(&merger->heap, compare_serials);
	size_t slices = MIN((size_t)(bytes / SLICE_BYTES_MIN) + 1, (size_t)SLICES_MAX);
	for (size_t number = 0; number <= slices; number++) {
		struct slice_job job = { merger, workers, number };
		if (number + 1 < slices)
			job.until_ns = from_ns + (to_ns - from_ns) / slices * (number + 1);
		else if (number < slices)
			job.until_ns = until_ns;
		thread_pool_run(merger->pool, take_step, &job);
		for (size_t worker = 0; worker < workers; worker++)
			job.error =
				error_first(job.error, TAKE(tray_of(&job, number, worker)->error));
		TRY(job.error);
	}
	return NULL;
}
