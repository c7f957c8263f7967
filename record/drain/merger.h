/* Puts the records of many rings into time order. */
#pragma once

#include "base/arithmetic.h"
#include "base/thread_pool.h"
#include "record/drain/sink.h"

enum {
	WORKERS_MAX = 32,
	CACHE_LINE_BYTES = 64,
};

/* Records that keep their order: what one ring held, or one record that the recorder made. */
struct record_run {
	byte_vector bytes;
	uint32_t ring;
	bool samples_may_be_lost; /* after its last record */
	bool holds_samples, holds_waits, holds_tasks, made;
	uint64_t drained_ns;
	/* The merger's own. */
	bool held;
	size_t at;
	uint64_t time_ns, serial;
};

static inline size_t run_next_size(const struct record_run *run)
{
	struct perf_event_header header;
	memcpy(&header, run->bytes.items + run->at, sizeof(header));
	return MIN((size_t)header.size, run->bytes.count - run->at);
}

/*
 * Starts to load what follows the next record, of `size`, from `fetched` on, and returns how far it
 * came. Another thread wrote it, and an unwinder that waits for each word is slow.
 */
static inline __attribute__((always_inline)) size_t run_fetch_ahead(const struct record_run *run,
								    size_t fetched, size_t size)
{
	for (size_t end = MIN(run->at + size + 2048, run->bytes.count); fetched < end;
	     fetched += CACHE_LINE_BYTES)
		__builtin_prefetch(run->bytes.items + fetched, 0, 0);
	return fetched;
}

/* Most of a decoded record is room for counter values, of which it has so many. */
static inline size_t record_bytes_in_use(uint32_t values)
{
	return offsetof(struct kernel_record, values.counters) +
	       values * sizeof((struct kernel_values){ 0 }.counters[0]);
}

/* A record that the recorder makes in the name of the counter `id`, with no task or CPU. */
struct kernel_record made_record(uint32_t type, uint64_t id, uint64_t time_ns);
/* A copy of `record`, with its text or stack. A LOST record holds all that `ring` has lost, or 0.
 */
struct record_run run_of_record(const struct kernel_record *record, uint32_t ring);

/* All zeros, apart from these three, is an empty one. */
struct merger {
	const struct sink *sink;
	struct kernel_layout common_layout; /* of the fields that every record has */
	int64_t clock_offset_ns; /* added to the kernel's times, to give this process's */
	size_t workers; /* that it may use; the caller may raise it at any time */
	struct thread_pool *pool;
	struct trays *trays;
	VECTOR(struct record_run) heap;
	uint64_t serial;
	size_t held;
	u64_vector lost_by_ring;
	const struct counter *last_counter;
};

void merger_deinit(struct merger *merger);

/* The run's next record, and its size there. `*counter` is NULL, or a guess. Any thread may call
 * it. */
struct error *merger_decode(const struct merger *merger, const struct record_run *run,
			    const struct counter **counter, struct kernel_record *record,
			    size_t *size) MUST_USE;
/* Before a record is fed. False for a loss that is made, and tells no more than the kernel did. */
bool merger_is_news(struct merger *merger, uint32_t ring, bool made, struct kernel_record *record);

/* Takes over the run's bytes. */
void merger_add(struct merger *merger, struct record_run run);
/*
 * Feeds the sink up to `horizon_ns`, a time from before the rings were read. Whatever caused such
 * a record, as a map does a sample, was in its own ring by then. Later ones wait for one call.
 */
struct error *merger_advance(struct merger *merger, uint64_t horizon_ns) MUST_USE;
