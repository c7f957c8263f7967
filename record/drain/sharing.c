#include "record/drain/sharing.h"

#include "base/arithmetic.h"
#include "record/drain/turns.h"

#include <stdatomic.h>

enum {
	/* Less would not pay for waking the workers. */
	SHARED_BYTES_MIN = 48 << 10,
	BATCHES_PER_WORKER = 12,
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
		struct kernel_record record;
		AUTO_DESTROY(error) *error = merger_decode(merger, &run, &counter, &record, &size);
		fetched = run_fetch_ahead(&run, fetched, size);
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

static bool may_share(const struct record_run *run, bool in_turns)
{
	return run->holds_samples || (in_turns && run->holds_waits);
}

struct error *share_samples(struct merger *merger, uint64_t horizon_ns, bool *shared)
{
	const struct sink *sink = merger->sink;
	*shared = false;
	if (!sink->sharing)
		return NULL;
	bool in_turns = sink->sharing->needs_turns(sink->context, merger->workers);
	struct sharing_job job = { merger, horizon_ns };
	vector_for_each(run, &merger->heap)
		if (!may_share(run, in_turns))
			job.until_ns = MIN(job.until_ns, run->time_ns);
	double bytes = 0;
	vector_for_each(run, &merger->heap)
		bytes += may_share(run, in_turns) ? bytes_until(run, job.until_ns) : 0;
	*shared = bytes >= SHARED_BYTES_MIN;
	if (!*shared)
		return NULL;
	merger->pool = merger->pool ?: thread_pool_create();
	size_t workers = thread_pool_grow(merger->pool, merger->workers);
	sink->sharing->begin(sink->context, workers);
	struct error *error = NULL;
	if (in_turns) {
		error = feed_in_turns(merger, workers, job.until_ns, bytes);
	} else {
		vector_sort(&merger->heap, compare_rings);
		thread_pool_run(merger->pool, feed_rings, &job);
	}
	return error_first(error, sink->sharing->end(sink->context));
}

void share_flush(struct merger *merger)
{
	const struct sink *sink = merger->sink;
	if (!merger->pool)
		return;
	sink->sharing->begin_flush(sink->context);
	thread_pool_run(merger->pool, sink->sharing->flush, sink->context);
}
