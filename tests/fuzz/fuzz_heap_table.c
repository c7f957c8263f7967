/* The table of the heap's sampler, which a workload may scribble over between any two rounds. */
#include "base/arithmetic.h"
#include "ledger/heap/heap.h"
#include "tests/fuzz/target.h"

enum {
	THREADS = 2,
	BLOCKS = 8,
};

static void add_row(void *context, const struct readout *readout, const struct stack *stack)
{
	REQUIRE(readout->event < HEAP_EVENTS &&
		(readout->kind == READOUT_SAMPLE) == !!stack->depth);
	((uint64_t *)context)[readout->event] += *readout->counts;
}

static void scribble(struct cursor *bytes, void *place, size_t size)
{
	size = MIN(size, cursor_left(bytes));
	memcpy(place, bytes->at, size);
	bytes->at += size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct heap_table table;
	table.thread_pool.end = THREADS;
	table.block_pool.end = BLOCKS;
	CLEANUP(description_deinit) struct description description;
	description_init(&description);
	for (uint32_t i = 0; i < HEAP_EVENTS; i++) {
		vector_push(&description.events,
			    (struct event){ heap_event_names[i], .leader = i });
		heap_describe_event(&description, vector_last(&description.events));
	}
	memset(table.threads, 0, THREADS * sizeof(*table.threads));
	memset(table.blocks, 0, BLOCKS * sizeof(*table.blocks));
	uint64_t sums[HEAP_EVENTS] = { 0 }, time_ns = 0;
	AUTO_DESTROY(heap) *heap = heap_create(&table, &description);
	heap_send_rows(heap, (struct heap_sink){ sums, NULL, add_row });
	for (struct cursor bytes = cursor_over(data, size); cursor_left(&bytes);) {
		scribble(&bytes, table.threads, THREADS * sizeof(*table.threads));
		scribble(&bytes, table.blocks, BLOCKS * sizeof(*table.blocks));
		/* The recorder asks the kernel whether a task exists, so it is given none but this.
		 */
		for (size_t i = 0; i < THREADS; i++)
			table.threads[i].pid = getpid();
		heap_take_stack(heap, 0, table.blocks->born_ns, &(struct origin){ .pid = getpid() },
				&(struct stack){ &(struct location){ 0 }, 1 });
		heap_advance(heap, time_ns += 100);
	}
	heap_finish(heap, time_ns + 1);
	struct event_total totals[HEAP_EVENTS];
	heap_fill_totals(heap, totals);
	for (size_t i = 0; i < HEAP_EVENTS; i++)
		REQUIRE(totals[i].count == sums[i]);
	return 0;
}
