#include "record/session/wait_counts.h"

enum {
	ON_CPU,
	OF_THREAD, /* plus the number of earlier threads with its id */
};

static void add_at(struct wait_counts *counts, uint64_t kind, int32_t id, const struct wait *wait)
{
	uint32_t first =
		*map_insert(&counts->by_place, kind, (uint32_t)id, (uint32_t)counts->sums_ns.count);
	vector_resize(&counts->sums_ns, counts->by_place.count * WAIT_KINDS);
	counts->sums_ns.items[first + wait->kind] += wait->length_ns;
}

/* That of the thread which has the id now, or had it last and never ended under it. */
static uint64_t kind_of_thread(const struct wait_counts *counts, int32_t tid)
{
	const uint32_t *exits = map_find(&counts->exits_by_tid, (uint32_t)tid, 0);
	return OF_THREAD + (exits ? *exits : 0);
}

static void take_wait(void *context, const struct wait *wait)
{
	struct wait_counts *counts = context;
	add_at(counts, ON_CPU, ANY_CPU, wait);
	add_at(counts, ON_CPU, wait->origin.cpu, wait);
	if (counts->by_thread)
		add_at(counts, kind_of_thread(counts, wait->origin.tid), wait->origin.tid, wait);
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
	if (counts->by_thread && record->type == PERF_RECORD_EXIT)
		++*map_insert(&counts->exits_by_tid, (uint32_t)record->tid, 0, 0);
	return NULL;
}

static struct error *advance_heap(void *counts, uint64_t time_ns)
{
	heap_advance(((struct wait_counts *)counts)->heap, time_ns);
	return NULL;
}

void wait_counts_init(struct wait_counts *counts, struct heap *heap, bool by_thread)
{
	*counts = (struct wait_counts){
		.sink = { counts, add_counter, find_counter, feed,
			  .flush = heap ? advance_heap : NULL },
		.waits = { take_wait, counts },
		.heap = heap,
		.by_thread = by_thread,
	};
}

void wait_counts_deinit(struct wait_counts *counts)
{
	counters_deinit(&counts->counters);
	waits_deinit(&counts->waits);
	map_deinit(&counts->by_place);
	map_deinit(&counts->exits_by_tid);
	vector_deinit(&counts->sums_ns);
}

static uint64_t sum_at(const struct wait_counts *counts, uint64_t kind, int32_t id,
		       size_t wait_kind)
{
	const uint32_t *first = map_find(&counts->by_place, kind, (uint32_t)id);
	return first ? counts->sums_ns.items[*first + wait_kind] : 0;
}

static void set_total(const struct plan *plan, struct event_total *totals, size_t wait_kind,
		      uint64_t ns)
{
	totals[plan->list.events.count - WAIT_KINDS + wait_kind] = (struct event_total){ true, ns };
}

void wait_counts_on_cpu(const struct wait_counts *counts, const struct plan *plan, int32_t cpu,
			struct event_total *totals)
{
	for (size_t i = 0; plan->off_cpu && i < WAIT_KINDS; i++)
		set_total(plan, totals, i, sum_at(counts, ON_CPU, cpu, i));
}

void wait_counts_of_thread(const struct wait_counts *counts, const struct plan *plan,
			   struct counted_thread *thread)
{
	int32_t former = thread->former_tid;
	for (size_t i = 0; plan->off_cpu && i < WAIT_KINDS; i++) {
		uint64_t ns = sum_at(counts, OF_THREAD + thread->namesakes, thread->tid, i);
		if (former)
			ns += sum_at(counts, kind_of_thread(counts, former), former, i);
		set_total(plan, thread->totals, i, ns);
	}
}

void wait_counts_remark(const struct wait_counts *counts, struct findings *findings)
{
	waits_remark(&counts->waits, findings);
	if (counts->lost)
		findings_add(findings, FINDING_LOST,
			     "records of task switches were lost, as leadsamp fell behind, so some "
			     "waits are missing or too long; count on a quieter machine");
}
