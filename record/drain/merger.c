#include "record/drain/merger.h"

#include "record/drain/sharing.h"
#include "record/drain/turns.h"

enum {
	/* Between two sharings. They keep the ledger's knowledge of the periods fresh. */
	SINGLE_RECORDS_MIN = 32,
};

static const char **text_of(struct kernel_record *record)
{
	return record->type == PERF_RECORD_MMAP	     ? &record->map.path
	       : record->type == PERF_RECORD_COMM    ? &record->comm
	       : record->type == RECORD_COMMAND_LINE ? &record->command_line.text
						     : NULL;
}

static bool has_bytes(const struct kernel_record *record)
{
	return record->type == RECORD_FUNCTION || record->type == RECORD_FRAMES;
}

static size_t register_bytes(const struct kernel_record *record)
{
	return (size_t)__builtin_popcountll(record->sample.register_mask) * sizeof(uint64_t);
}

struct kernel_record made_record(uint32_t type, uint64_t id, uint64_t time_ns)
{
	return (struct kernel_record){
		.type = type,
		.time_ns = time_ns,
		.id = id,
		.pid = UNKNOWN_ID,
		.tid = UNKNOWN_ID,
		.cpu = UNKNOWN_ID,
	};
}

struct record_run run_of_record(const struct kernel_record *record, uint32_t ring)
{
	struct record_run run = { .ring = ring, .made = true, .time_ns = record->time_ns };
	run.holds_waits = record->type == PERF_RECORD_SAMPLE || record->type >= RECORD_OF_WAITS;
	vector_append(&run.bytes, record, record_bytes_in_use(record->values.count));
	const char **text = text_of((struct kernel_record *)record);
	if (text)
		vector_append(&run.bytes, *text, strlen(*text) + 1);
	if (has_bytes(record))
		vector_append(&run.bytes, record->made.bytes, record->made.size);
	if (record->type == PERF_RECORD_SAMPLE) {
		vector_append(&run.bytes, record->sample.registers, register_bytes(record));
		vector_append(&run.bytes, record->sample.stack, record->sample.stack_size);
	}
	return run;
}

static void record_of_run(const struct record_run *run, struct kernel_record *record)
{
	memcpy(record, run->bytes.items, record_bytes_in_use(0));
	size_t size = record_bytes_in_use(record->values.count);
	memcpy(record, run->bytes.items, size);
	const char **text = text_of(record);
	if (text)
		*text = (const char *)run->bytes.items + size;
	if (has_bytes(record))
		record->made.bytes = run->bytes.items + size;
	if (record->type == PERF_RECORD_SAMPLE) {
		record->sample.registers = run->bytes.items + size;
		record->sample.stack = record->sample.registers + register_bytes(record);
	}
}

void merger_deinit(struct merger *merger)
{
	vector_for_each(run, &merger->heap)
		vector_deinit(&run->bytes);
	vector_deinit(&merger->heap);
	vector_deinit(&merger->lost_by_ring);
	thread_pool_destroy(merger->pool);
	trays_destroy(merger->trays);
}

static void peek_time(const struct merger *merger, struct record_run *run)
{
	run->time_ns = kernel_record_time(&merger->common_layout, run->bytes.items + run->at,
					  run_next_size(run)) +
		       (uint64_t)merger->clock_offset_ns;
}

static bool is_before(const struct record_run *a, const struct record_run *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->serial < b->serial;
}

static void swap_runs(struct record_run *a, struct record_run *b)
{
	struct record_run kept = *a;
	*a = *b;
	*b = kept;
}

void merger_add(struct merger *merger, struct record_run run)
{
	run.serial = merger->serial++;
	if (!run.made)
		peek_time(merger, &run);
	vector_push(&merger->heap, run);
	struct record_run *heap = merger->heap.items;
	for (size_t at = merger->heap.count - 1; at && is_before(&heap[at], &heap[(at - 1) / 2]);
	     at = (at - 1) / 2)
		swap_runs(&heap[at], &heap[(at - 1) / 2]);
}

static void sift_down(struct merger *merger, size_t at)
{
	struct record_run *heap = merger->heap.items;
	for (size_t child; (child = 2 * at + 1) < merger->heap.count; at = child) {
		if (child + 1 < merger->heap.count && is_before(&heap[child + 1], &heap[child]))
			child++;
		if (is_before(&heap[at], &heap[child]))
			return;
		swap_runs(&heap[at], &heap[child]);
	}
}

struct error *merger_decode(const struct merger *merger, const struct record_run *run,
			    const struct counter **counter, struct kernel_record *record,
			    size_t *size)
{
	const uint8_t *bytes = run->bytes.items + run->at;
	*size = run->made ? run->bytes.count : run_next_size(run);
	record->type = 0;
	if (run->made)
		record_of_run(run, record);
	uint64_t id =
		run->made ? record->id : kernel_record_id(&merger->common_layout, bytes, *size);
	if (!*counter || (*counter)->id != id)
		*counter = merger->sink->find_counter(merger->sink->context, id);
	if (!*counter)
		return error_failure("the kernel wrote a record of no known event");
	if (run->made)
		return NULL;
	TRY(kernel_record_decode(&(*counter)->layout, bytes, *size, record));
	record->time_ns += (uint64_t)merger->clock_offset_ns;
	return NULL;
}

bool merger_is_news(struct merger *merger, uint32_t ring, bool made, struct kernel_record *record)
{
	if (record->type != PERF_RECORD_LOST)
		return true;
	if (ring >= merger->lost_by_ring.count)
		vector_resize(&merger->lost_by_ring, (size_t)ring + 1);
	uint64_t *told = &merger->lost_by_ring.items[ring];
	if (made && record->lost) {
		record->lost = subtract_or_zero(record->lost, *told);
		return record->lost;
	}
	*told += record->lost;
	return true;
}

static struct error *feed_next(struct merger *merger, struct record_run *run)
{
	struct kernel_record record;
	size_t size;
	TRY(merger_decode(merger, run, &merger->last_counter, &record, &size));
	run->at += size;
	if (!merger_is_news(merger, run->ring, run->made, &record))
		return NULL;
	return merger->sink->feed(merger->sink->context, merger->last_counter, &record);
}

/* After some of its records were fed. If that was all, the last run takes its place. */
static void move_on(struct merger *merger, struct record_run *run)
{
	if (run->at < run->bytes.count) {
		if (!run->made)
			peek_time(merger, run);
		return;
	}
	if (run->samples_may_be_lost)
		merger->sink->ring_was_full(merger->sink->context, run->ring);
	merger->held -= run->held;
	vector_deinit(&run->bytes);
	*run = merger->heap.items[--merger->heap.count];
}

/* `*singly` becomes the number of records to feed before it is worth trying again. */
static struct error *try_sharing(struct merger *merger, uint64_t horizon_ns, size_t *singly)
{
	bool shared;
	TRY(share_samples(merger, horizon_ns, &shared));
	*singly = SINGLE_RECORDS_MIN + merger->heap.count / (shared ? 8 : 1);
	for (size_t at = shared ? merger->heap.count : 0; at-- > 0;)
		move_on(merger, &merger->heap.items[at]);
	for (size_t at = shared ? merger->heap.count / 2 : 0; at-- > 0;)
		sift_down(merger, at);
	return NULL;
}

struct error *merger_advance(struct merger *merger, uint64_t horizon_ns)
{
	size_t singly = SINGLE_RECORDS_MIN;
	/* Held runs go whatever their time, so that a wrong one cannot keep them for ever. */
	while (merger->heap.count && (merger->heap.items->time_ns <= horizon_ns || merger->held)) {
		if (!singly--) {
			TRY(try_sharing(merger, horizon_ns, &singly));
			continue;
		}
		TRY(feed_next(merger, merger->heap.items));
		move_on(merger, merger->heap.items);
		sift_down(merger, 0);
	}
	vector_for_each(run, &merger->heap)
		run->held = true;
	merger->held = merger->heap.count;
	return NULL;
}
