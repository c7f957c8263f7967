#include "record/session/wait_counts.h"

enum place_kind {
	ON_CPU,
	OF_THREAD,
};

static void add_at(struct wait_counts *counts, enum place_kind kind, int32_t id,
		   const struct wait *wait)
{
	uint32_t first =
		*map_insert(&counts->by_place, kind, (uint32_t)id, (uint32_t)counts->sums_ns.count);
	vector_resize(&counts->sums_ns, counts->by_place.count * WAIT_KINDS);
	counts->sums_ns.items[first + wait->kind] += wait->length_ns;
}

static void take_wait(void *counts, const struct wait *wait)
{
	add_at(counts, ON_CPU, ANY_CPU, wait);
	add_at(counts, ON_CPU, wait->origin.cpu, wait);
	add_at(counts, OF_THREAD, wait->origin.tid, wait);
}

static void add_counter(void *counts, const struct counter *counter)
{
	counters_add(&((struct wait_counts *)counts)->counters, counter);
}

static const struct counter *find_counter(void *counts, uint64_t id)
{
	return counters_find(&((struct wait_counts *)counts)->counters, id);
}

static struct error *feed(void *context, const struct counter *counter,
			  const struct kernel_record *record)
{
	struct wait_counts *counts = context;
	if (counts->heap && counter->role == COUNTER_SIDE_BAND)
		heap_follow(counts->heap, record);
	if (!counter_is_for_waits(counter))
		return NULL;
	counts->lost |= record->type == PERF_RECORD_LOST;
	waits_feed(&counts->waits, counter, record);
	return NULL;
}

static struct error *advance_heap(void *counts, uint64_t time_ns)
{
	heap_advance(((struct wait_counts *)counts)->heap, time_ns);
	return NULL;
}

void wait_counts_init(struct wait_counts *counts, struct heap *heap)
{
	*counts = (struct wait_counts){
		.sink = { counts, add_counter, find_counter, feed,
			  .flush = heap ? advance_heap : NULL },
		.waits = { take_wait, counts },
		.heap = heap,
	};
}

void wait_counts_deinit(struct wait_counts *counts)
{
	counters_deinit(&counts->counters);
	waits_deinit(&counts->waits);
	map_deinit(&counts->by_place);
	vector_deinit(&counts->sums_ns);
}

static void fill(const struct wait_counts *counts, const struct plan *plan, enum place_kind kind,
		 int32_t id, struct event_total *totals)
{
	const uint32_t *first = map_find(&counts->by_place, kind, (uint32_t)id);
	for (size_t i = 0; plan->off_cpu && i < WAIT_KINDS; i++)
		totals[plan->list.events.count - WAIT_KINDS + i] =
			(struct event_total){ true, first ? counts->sums_ns.items[*first + i] : 0 };
}

void wait_counts_on_cpu(const struct wait_counts *counts, const struct plan *plan, int32_t cpu,
			struct event_total *totals)
{
	fill(counts, plan, ON_CPU, cpu, totals);
}

void wait_counts_of_thread(const struct wait_counts *counts, const struct plan *plan, int32_t tid,
			   struct event_total *totals)
{
	fill(counts, plan, OF_THREAD, tid, totals);
}

void wait_counts_remark(const struct wait_counts *counts, struct findings *findings)
{
	waits_remark(&counts->waits, findings);
	if (counts->lost)
		findings_add(findings, FINDING_LOST,
			     "records of task switches were lost, as leadsamp fell behind, so some "
			     "waits are missing or too long; count on a quieter machine");
}
