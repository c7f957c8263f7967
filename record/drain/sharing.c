#include "record/drain/sharing.h"

#include "base/arithmetic.h"

#include <stdatomic.h>

enum {
	/* Less would not pay for waking the workers. */
	SHARED_BYTES_MIN = 48 << 10,
	BATCHES_PER_WORKER = 12,
	AHEAD_BYTES = 2048,
	LINE_BYTES = 64,
};

struct sharing_job {
	struct merger *merger;
	uint64_t until_ns;
	atomic_size_t next;
};

static double bytes_until(const struct record_run *run, uint64_t until_ns)
{
	double span_ns = (double)subtract_or_zero(run->drained_ns, run->time_ns) + 1;
	double share = (double)subtract_or_zero(until_ns, run->time_ns) / span_ns;
	return (double)(run->bytes.count - run->at) * MIN(share, 1.0);
}

static int compare_rings(const void *left, const void *right)
{
	const struct record_run *a = left, *b = right;
	return COMPARE(a->ring, b->ring) ?: COMPARE(a->serial, b->serial);
}

/* True if the next run of its ring may follow. What is wrong with a record, the merger will say. */
static bool feed_run(const struct sharing_job *job, size_t worker, struct record_run *shared_run)
{
	const struct merger *merger = job->merger;
	const struct sink *sink = merger->sink;
	const struct counter *counter = NULL;
	struct record_run run = *shared_run; /* its neighbour in memory is another worker's */
	size_t fetched = run.at;
	for (size_t size; run.holds_samples && run.at < run.bytes.count; run.at += size) {
		const uint8_t *bytes = run.bytes.items + run.at;
		uint64_t id =
			kernel_record_id(&merger->common_layout, bytes, size = run_next_size(&run));
		if (!counter || counter->id != id)
			counter = sink->find_counter(sink->context, id);
		if (!counter)
			break;
		/* Another thread wrote these, and an unwinder that waits for each word is slow. */
		for (size_t end = MIN(run.at + size + AHEAD_BYTES, run.bytes.count); fetched < end;
		     fetched += LINE_BYTES)
			__builtin_prefetch(run.bytes.items + fetched);
		struct kernel_record record;
		AUTO_DESTROY(error) *error =
			kernel_record_decode(&counter->layout, bytes, size, &record);
		record.time_ns += (uint64_t)merger->clock_offset_ns;
		if (error || record.time_ns >= job->until_ns ||
		    !sink->sharing->feed(sink->context, worker, counter, &record))
			break;
	}
	shared_run->at = run.at;
	return run.at == run.bytes.count && !run.samples_may_be_lost;
}

static void feed_ring(const struct sharing_job *job, size_t worker, size_t at)
{
	struct record_run *runs = job->merger->heap.items;
	if (at && runs[at - 1].ring == runs[at].ring)
		return;
	while (feed_run(job, worker, &runs[at]) && at + 1 < job->merger->heap.count &&
	       runs[at + 1].ring == runs[at].ring)
		at++;
}

/* The state of neighbouring rings shares cache lines, so a worker takes several that adjoin. */
static void feed_rings(void *context, size_t worker)
{
	struct sharing_job *job = context;
	size_t count = job->merger->heap.count;
	size_t batch = count / job->merger->workers / BATCHES_PER_WORKER + 1;
	for (size_t first; (first = atomic_fetch_add(&job->next, batch)) < count;)
		for (size_t at = first; at < MIN(first + batch, count); at++)
			feed_ring(job, worker, at);
}

struct error *share_samples(struct merger *merger, uint64_t horizon_ns, bool *shared)
{
	const struct sink *sink = merger->sink;
	struct sharing_job job = { merger, horizon_ns };
	vector_for_each(run, &merger->heap)
		if (!run->holds_samples)
			job.until_ns = MIN(job.until_ns, run->time_ns);
	double bytes = 0;
	vector_for_each(run, &merger->heap)
		bytes += run->holds_samples ? bytes_until(run, job.until_ns) : 0;
	*shared = sink->sharing && bytes >= SHARED_BYTES_MIN;
	if (!*shared)
		return NULL;
	vector_sort(&merger->heap, compare_rings);
	merger->pool = merger->pool ?: thread_pool_create();
	sink->sharing->begin(sink->context, thread_pool_grow(merger->pool, merger->workers));
	thread_pool_run(merger->pool, feed_rings, &job);
	return sink->sharing->end(sink->context);
}

void share_flush(struct merger *merger)
{
	const struct sink *sink = merger->sink;
	if (merger->pool)
		thread_pool_run(merger->pool, sink->sharing->flush, sink->context);
}
