#include "ledger/heap/heap.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"
#include "format/schema.h"
#include "ledger/heap/state.h"

#include <math.h>

enum {
	/* A survey asks the kernel about every task, and may take one such part of the time. */
	SURVEY_PARTS = 100,
	SURVEY_NS_MIN = 10 * NS_PER_MS,
	/* What the C library takes for a program whose own heap lies elsewhere. */
	INCIDENTAL_BYTES = 1 << 20,
	INCIDENTAL_BLOCKS = 10000,
	NOTABLE_TAIL_PARTS = 4,
	SIZE_BITS_MAX = 52,
};

static const uint64_t THE_END = UINT64_MAX;

const char *const heap_event_names[HEAP_EVENTS] = { ALLOCATIONS, ALLOCATED_BYTES, LIVE_BYTES,
						    RESIDENT_BYTES };

void heap_describe_event(struct description *description, struct event *event)
{
	static const struct field_spec size = { BLOCK_SIZE_FIELD, FIELD_TYPE_UNSIGNED, SCOPE_ROW };
	bool is_resident = !strcmp(event->name, RESIDENT_BYTES);
	if (is_resident || !strcmp(event->name, LIVE_BYTES))
		event->flags |= EVENT_SIGNED;
	if (is_resident)
		return;
	event->flags |= EVENT_WEIGHED;
	description_list_field(description, &event->fields, &size);
}

struct heap *heap_create(struct heap_table *table, const struct description *description)
{
	struct heap *heap = xcalloc(1, sizeof(*heap));
	heap->table = table;
	heap->description = description;
	while (!(description->events.items[heap->first_event].flags & EVENT_WEIGHED))
		heap->first_event++;
	heap->size_field = description_find_field(description, BLOCK_SIZE_FIELD);
	return heap;
}

void heap_destroy(struct heap *heap)
{
	if (!heap)
		return;
	vector_for_each(block, &heap->blocks)
		free((void *)block->stack.locations);
	vector_deinit(&heap->blocks);
	vector_deinit(&heap->threads);
	heap_processes_deinit(heap);
	findings_deinit(&heap->findings);
	free(heap);
}

void heap_send_rows(struct heap *heap, struct heap_sink sink)
{
	heap->sink = sink;
}

void heap_name(const struct heap *heap, struct origin *origin)
{
	if (heap->sink.name)
		heap->sink.name(heap->sink.context, origin);
}

/* A round that was written is closed to further rows. */
static void store(struct heap *heap, enum heap_event event, struct readout readout,
		  const struct stack *stack)
{
	heap->totals[event] += *readout.counts;
	readout.event = heap->first_event + event;
	readout.time_ns =
		MAX(readout.time_ns, MAX(heap->stored_until_ns, heap->description->start_ns));
	readout.time_ns = MIN(readout.time_ns, heap->end_ns ?: THE_END);
	if (heap->sink.store)
		heap->sink.store(heap->sink.context, &readout, stack);
}

void heap_store_tail(struct heap *heap, enum heap_event event, uint64_t time_ns,
		     const struct origin *origin, uint64_t count)
{
	heap->tails[event] += count;
	if (count)
		store(heap, event,
		      (struct readout){ READOUT_TAIL, .time_ns = time_ns, *origin, &count },
		      &(struct stack){ 0 });
}

void heap_store_unseen(struct heap *heap, uint64_t time_ns, const struct origin *origin)
{
	uint64_t none = 0;
	store(heap, HEAP_LIVE,
	      (struct readout){ READOUT_GAP, GAP_UNCOUNTED, 0, time_ns, *origin, &none },
	      &(struct stack){ 0 });
}

static void store_block(struct heap *heap, enum heap_event event, uint64_t time_ns,
			const struct block_mirror *block, uint64_t count)
{
	struct field_value size = { heap->size_field,
				    { VALUE_NUMBER, .number = block->weighed.size } };
	store(heap, event,
	      (struct readout){ block->cause ? READOUT_GAP : READOUT_SAMPLE, block->cause, 0,
				time_ns, block->origin, &count, .values = { &size, 1 } },
	      &block->stack);
}

static void vacate(struct heap_pool *pool, uint32_t *state, uint32_t place)
{
	HEAP_STORE(*state, HEAP_VACANT);
	HEAP_ADD(pool->used, UINT32_MAX);
	/* The lowest places are used again first, so that few pages are ever touched. */
	if (place < HEAP_LOAD(pool->search_from))
		HEAP_STORE(pool->search_from, place);
}

static void open_new_threads(struct heap *heap)
{
	size_t end = HEAP_LOAD(heap->table->thread_pool.end);
	vector_resize(&heap->threads, MAX(MIN(end, (size_t)HEAP_THREADS_MAX), heap->threads.count));
	for (size_t place = 0; place < heap->threads.count; place++) {
		const struct heap_thread *entry = &heap->table->threads[place];
		struct thread_mirror *thread = &heap->threads.items[place];
		if (thread->is_open || HEAP_LOAD(entry->state) != HEAP_FILLED)
			continue;
		int32_t pid = HEAP_LOAD(entry->pid), tid = HEAP_LOAD(entry->tid);
		*thread = (struct thread_mirror){ true,
						  { 0, MAX(pid, 1), MAX(tid, 1), UNKNOWN_ID },
						  entry->started_ns };
	}
}

static struct heap_thread *entry_of(const struct heap *heap, const struct thread_mirror *thread)
{
	return &heap->table->threads[thread - heap->threads.items];
}

static const struct origin *origin_of(const struct heap *heap, struct thread_mirror *thread)
{
	if (!thread->ended_ns)
		heap_name(heap, &thread->origin);
	return &thread->origin;
}

/* An entry is used again only when the kernel says that its task is gone: records can be lost. */
static void survey(struct heap *heap)
{
	uint64_t began_ns = monotonic_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (began_ns < heap->next_survey_ns && !heap->end_ns)
		return;
	vector_for_each(thread, &heap->threads)
		if (thread->is_open && !thread->gone_ns &&
		    task_is_gone(thread->origin.pid, thread->origin.tid))
			thread->gone_ns = monotonic_ns();
	heap_processes_survey(heap, began_ns);
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	heap->next_survey_ns = began_ns + MAX(SURVEY_PARTS * cpu_ns, (uint64_t)SURVEY_NS_MIN);
}

void heap_follow(struct heap *heap, const struct kernel_record *record)
{
	if (record->time_ns > heap->next_survey_ns)
		survey(heap);
	if (record->type == PERF_RECORD_LOST)
		heap->lost_until_ns = record->time_ns;
	if (record->type == PERF_RECORD_SAMPLE || record->pid <= 0)
		return;
	bool is_exec = record_is_exec(record);
	if (is_exec || record->type == PERF_RECORD_EXIT) {
		open_new_threads(heap);
		vector_for_each(thread, &heap->threads) {
			if (!thread->is_open || thread->origin.pid != record->pid ||
			    thread->ended_ns || thread->started_ns > record->time_ns ||
			    (!is_exec && thread->origin.tid != record->tid))
				continue;
			origin_of(heap, thread);
			thread->ended_ns = record->time_ns;
			heap_processes_meet(heap, thread, entry_of(heap, thread));
		}
	}
	heap_processes_follow(heap, record);
}

void heap_take_stack(struct heap *heap, uint64_t place, uint64_t born_ns,
		     const struct origin *origin, const struct stack *stack)
{
	if (place >= HEAP_BLOCKS_MAX || heap->table->blocks[place].born_ns != born_ns ||
	    HEAP_LOAD(heap->table->blocks[place].state) != HEAP_FILLED)
		return;
	vector_resize(&heap->blocks, MAX(heap->blocks.count, (size_t)place + 1));
	struct block_mirror *block = &heap->blocks.items[place];
	if (block->stage == BLOCK_STORED || block->stack.locations || !stack->depth)
		return;
	size_t bytes = stack->depth * sizeof(*stack->locations);
	block->stack = *stack;
	block->stack.locations = memcpy(xcalloc(1, bytes), stack->locations, bytes);
	block->origin = *origin;
}

static uint64_t batch_of(const struct block_mirror *block)
{
	return (uint64_t)block->thread * HEAP_CLASSES + heap_class(block->weighed.size);
}

static int compare_batches(const void *left, const void *right)
{
	const struct block_mirror *const *a = left, *const *b = right;
	return COMPARE(batch_of(*a), batch_of(*b)) ?: COMPARE((*a)->born_ns, (*b)->born_ns);
}

/*
 * Only those born before the scan began: an earlier block of the same thread could else be missed,
 * in an entry that the scan has passed, and its bytes would go to other stacks.
 */
static void weigh_new_blocks(struct heap *heap)
{
	uint64_t began_ns = monotonic_ns();
	size_t end = HEAP_LOAD(heap->table->block_pool.end);
	vector_resize(&heap->blocks, MAX(MIN(end, (size_t)HEAP_BLOCKS_MAX), heap->blocks.count));
	open_new_threads(heap);
	AUTO_VECTOR VECTOR(struct block_mirror *) fresh = { 0 };
	vector_for_each(block, &heap->blocks) {
		const struct heap_block *shared = &heap->table->blocks[block - heap->blocks.items];
		if (block->stage != BLOCK_UNSEEN || HEAP_LOAD(shared->state) != HEAP_FILLED)
			continue;
		struct heap_block entry = *shared;
		if (entry.born_ns >= began_ns || entry.thread >= heap->threads.count ||
		    !heap->threads.items[entry.thread].is_open || entry.size >> SIZE_BITS_MAX)
			continue;
		block->stage = BLOCK_WEIGHED;
		block->thread = entry.thread;
		block->born_ns = entry.born_ns;
		block->weighed = (struct weighed_block){ entry.size,
							 entry.mean,
							 { entry.counts[0], entry.counts[1] } };
		vector_push(&fresh, block);
	}
	if (fresh.count)
		qsort(fresh.items, fresh.count, sizeof(*fresh.items), compare_batches);
	AUTO_VECTOR VECTOR(struct weighed_block *) batch = { 0 };
	vector_for_each(block, &fresh) {
		vector_push(&batch, &(*block)->weighed);
		if (block != vector_last(&fresh) && batch_of(block[1]) == batch_of(*block))
			continue;
		struct thread_mirror *thread = &heap->threads.items[(*block)->thread];
		unsigned class = heap_class((*block)->weighed.size);
		if (thread->ended_ns || thread->gone_ns)
			memcpy(thread->classes[class].at_end, entry_of(heap, thread)->counts[class],
			       sizeof(thread->classes->at_end));
		weigh_blocks(&thread->classes[class], batch.items, batch.count);
		batch.count = 0;
	}
}

static bool is_by(uint64_t event_ns, uint64_t time_ns)
{
	return event_ns && event_ns <= time_ns;
}

static double variance_of(const struct block_mirror *block)
{
	uint64_t weight = block->weighed.live_weight;
	return (double)weight * (double)subtract_or_zero(weight, block->weighed.size);
}

static void store_birth(struct heap *heap, struct block_mirror *block,
			const struct heap_block *entry, uint64_t time_ns)
{
	struct thread_mirror *thread = &heap->threads.items[block->thread];
	if (!block->stack.depth) {
		if (heap->sink.store && time_ns != THE_END &&
		    !is_by(HEAP_LOAD(entry->trapped_ns), time_ns) &&
		    !is_by(thread->gone_ns, time_ns))
			return;
		block->origin = *origin_of(heap, thread);
		block->cause = entry->calls_stub && block->born_ns < (heap->end_ns ?: THE_END)
				       ? GAP_LOST
				       : GAP_NO_STACK;
	}
	for (int measure = 0; measure < HEAP_MEASURES; measure++)
		store_block(heap, measure, block->born_ns, block, block->weighed.weights[measure]);
	store_block(heap, HEAP_LIVE, block->born_ns, block, block->weighed.live_weight);
	heap->live_variance += variance_of(block);
	block->stage = BLOCK_STORED;
}

/* The blocks of a process that has ended stay live in the rows, and only give up their entries. */
static void store_blocks(struct heap *heap, uint64_t time_ns)
{
	for (uint32_t place = 0; place < heap->blocks.count; place++) {
		struct block_mirror *block = &heap->blocks.items[place];
		struct heap_block *entry = &heap->table->blocks[place];
		if (block->stage == BLOCK_WEIGHED)
			store_birth(heap, block, entry, time_ns);
		if (block->stage != BLOCK_STORED)
			continue;
		uint64_t freed_ns = HEAP_LOAD(entry->freed_ns);
		const struct heap_process *process = heap_find_process(heap, block->origin.pid);
		if (is_by(freed_ns, time_ns)) {
			store_block(heap, HEAP_LIVE, MAX(freed_ns, block->born_ns), block,
				    -block->weighed.live_weight);
			heap->live_variance -= variance_of(block);
		} else if (!process || !is_by(process->gone_ns, time_ns)) {
			continue;
		}
		free((void *)block->stack.locations);
		*block = (struct block_mirror){ 0 };
		vacate(&heap->table->block_pool, &entry->state, place);
	}
}

/* How much of its exact count no sample or tail has yet. With `books`, a tail is to get it. */
static uint64_t unbooked(const struct heap *heap, struct thread_mirror *thread, int measure,
			 bool books)
{
	uint64_t sum = 0;
	for (size_t class = 0; class < HEAP_CLASSES; class ++) {
		uint64_t *booked = &thread->classes[class].booked[measure];
		uint64_t rest = subtract_or_zero(
			HEAP_LOAD(entry_of(heap, thread)->counts[class][measure]), *booked);
		sum += rest;
		*booked += books ? rest : 0;
	}
	return sum;
}

static void store_ended_threads(struct heap *heap, uint64_t time_ns)
{
	vector_for_each(thread, &heap->threads) {
		bool is_gone = thread->is_open && is_by(thread->gone_ns, time_ns);
		if (!is_gone && !(thread->is_open && (thread->ended_ns || time_ns == THE_END)))
			continue;
		for (int measure = 0; measure < HEAP_MEASURES; measure++)
			heap_store_tail(heap, measure, thread->ended_ns ?: time_ns,
					origin_of(heap, thread),
					unbooked(heap, thread, measure, true));
		if (!is_gone)
			continue;
		thread->is_open = false;
		vacate(&heap->table->thread_pool, &entry_of(heap, thread)->state,
		       (uint32_t)(thread - heap->threads.items));
	}
	for (int measure = 0; measure < HEAP_MEASURES; measure++) {
		uint64_t more = subtract_or_zero(HEAP_LOAD(heap->table->stray_counts[measure]),
						 heap->strays[measure]);
		heap->strays[measure] += more;
		heap_store_tail(heap, measure, time_ns,
				&(struct origin){ 0, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID }, more);
	}
}

void heap_advance(struct heap *heap, uint64_t time_ns)
{
	open_new_threads(heap);
	vector_for_each(thread, &heap->threads)
		if (thread->is_open && thread->started_ns <= time_ns)
			heap_processes_meet(heap, thread, entry_of(heap, thread));
	survey(heap);
	weigh_new_blocks(heap);
	store_blocks(heap, time_ns);
	store_ended_threads(heap, time_ns);
	heap_processes_advance(heap, time_ns);
	heap->stored_until_ns = time_ns;
}

static void remark_on_tails(struct heap *heap)
{
	static const uint64_t least[HEAP_MEASURES] = { INCIDENTAL_BLOCKS, INCIDENTAL_BYTES };
	for (int measure = HEAP_MEASURES; measure--;) {
		uint64_t tail = heap->tails[measure], total = heap->totals[measure];
		if (tail <= MAX(total / NOTABLE_TAIL_PARTS, least[measure]))
			continue;
		findings_add(
			&heap->findings, FINDING_ROUGH_HEAP,
			"tasks were too short for the heap's samples, so %.0f%% of %s is in "
			"[tail], and functions have too little. Counts by task are exact; record "
			"one of the programs alone",
			100 * (double)tail / (double)total, heap_event_names[measure]);
		return;
	}
}

void heap_finish(struct heap *heap, uint64_t end_ns)
{
	heap->end_ns = end_ns;
	heap_advance(heap, THE_END);
	uint64_t dropped = HEAP_LOAD(heap->table->dropped_samples);
	if (dropped)
		findings_add(&heap->findings, FINDING_ROUGH_HEAP,
			     "%s sampled blocks found no room, so " LIVE_BYTES " is too low",
			     format_count(dropped).text);
	if (heap->sink.store)
		remark_on_tails(heap);
}

void heap_fill_totals(const struct heap *heap, struct event_total *totals)
{
	for (size_t event = 0; event < HEAP_EVENTS; event++)
		totals[heap->first_event + event] =
			(struct event_total){ true, heap->totals[event] };
}

void heap_read_totals(struct heap *heap, struct event_total *totals)
{
	if (!heap->end_ns) {
		weigh_new_blocks(heap);
		store_blocks(heap, monotonic_ns());
	}
	heap_fill_totals(heap, totals);
	vector_for_each(thread, &heap->threads)
		for (int measure = 0; thread->is_open && !heap->end_ns && measure < HEAP_MEASURES;
		     measure++)
			totals[heap->first_event + measure].count +=
				unbooked(heap, thread, measure, false);
}

uint64_t heap_live_error(const struct heap *heap)
{
	return heap->totals[HEAP_LIVE]
		       ? (uint64_t)fmin(2 * sqrt(fmax(heap->live_variance, 0)), 0x1p62)
		       : 0;
}

void heap_take_findings(struct heap *heap, struct findings *findings)
{
	findings_add_all(findings, &heap->findings);
	findings_deinit(&heap->findings);
	heap->findings = (struct findings){ 0 };
}

void heap_mark_unavailable(const struct heap *heap, struct description *description,
			   struct event_total *totals)
{
	bool is_unseen = !heap->saw_whole_program && heap->reported.strings.count &&
			 heap->totals[HEAP_BYTES] < INCIDENTAL_BYTES;
	for (uint32_t event = 0; event < HEAP_EVENTS; event++) {
		if (event == HEAP_RESIDENT ? heap->saw_resident_size : !is_unseen)
			continue;
		description->events.items[heap->first_event + event].unavailable =
			event == HEAP_RESIDENT ? "the command ended before its size was read"
					       : "the command's heap cannot be seen";
		totals[heap->first_event + event] = (struct event_total){ 0 };
	}
}
