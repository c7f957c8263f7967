#include "record/session/ring_sizes.h"

#include <unistd.h>

#include "base/arithmetic.h"
#include "record/events/periods.h"

enum {
	/* Samples get this much in all, within these bounds for each CPU. */
	SAMPLE_BYTES_IN_ALL = 16 << 20,
	SAMPLE_BYTES_MIN = 512 << 10,
	SAMPLE_BYTES_MAX = 2 << 20,
	THREAD_BYTES = 128 << 10,
	DWARF_RING_FACTOR = 8, /* as each sample holds a copy of the stack; also for markers */
	/* The bounds for dense samples with stacks. A thread waits while its ring is made. */
	DENSE_BYTES_IN_ALL = 512 << 20,
	DENSE_MEMORY_PARTS = 16,
	DENSE_THREAD_BYTES = 8 << 20,
	/* At the default rate, that many last for longer than the recorder waits for a CPU. */
	COPIES_IN_RING = 64,
	COPIES_IN_SMALL_RING = 16,
	/* At other rates they last for that long, up to as many as a ring without stacks holds. */
	RING_LASTS_MS = 30,
	COPIES_IN_RING_MAX = 4096,
	BYTES_BESIDE_COPY = 384, /* in a usual sample */
	BACKLOG_RINGS = 4,
	/* With that, frame pointers still lead out of a function that sets up no frame. */
	COPY_BYTES_MIN = 128,
};

uint64_t usual_ring_bytes(const struct plan *plan)
{
	uint64_t bytes = SAMPLE_BYTES_MAX;
	while (bytes > SAMPLE_BYTES_MIN && bytes * plan->target->cpus.count > SAMPLE_BYTES_IN_ALL)
		bytes /= 2;
	return bytes;
}

uint64_t sample_ring_bytes(const struct plan *plan)
{
	uint64_t bytes =
		plan->attach_mode == ATTACH_PER_THREAD ? THREAD_BYTES : usual_ring_bytes(plan);
	bool is_large = call_graph_uses_dwarf(plan->call_graph) || plan->markers.events.count;
	return is_large ? bytes * DWARF_RING_FACTOR : bytes;
}

/* The kernel sets aside room for a whole copy, however short the stack is. */
static uint64_t dense_copies(const struct plan *plan)
{
	uint64_t hertz = 0;
	vector_for_each(event, &plan->list.events)
		hertz += dense_sample_hz(event);
	return MIN(hertz * RING_LASTS_MS / 1000, (uint64_t)COPIES_IN_RING_MAX);
}

uint64_t dense_ring_bytes(const struct plan *plan)
{
	uint64_t bytes = sample_ring_bytes(plan);
	if (plan->call_graph != CALL_GRAPH_JOINED)
		return bytes;
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t in_all = MIN(memory / DENSE_MEMORY_PARTS, (uint64_t)DENSE_BYTES_IN_ALL);
	uint64_t most = plan->attach_mode == ATTACH_PER_THREAD ? DENSE_THREAD_BYTES
							       : in_all / plan->target->cpus.count;
	while (bytes < dense_copies(plan) * STACK_COPY_BYTES_ENOUGH && 2 * bytes <= most)
		bytes *= 2;
	return bytes;
}

uint64_t dense_backlog_bytes(const struct plan *plan)
{
	bool is_large = plan->call_graph == CALL_GRAPH_JOINED;
	return is_large ? BACKLOG_RINGS * dense_copies(plan) * STACK_COPY_BYTES_ENOUGH : 0;
}

uint64_t stack_copy_bytes_max(const struct plan *plan, uint64_t ring_bytes)
{
	uint64_t bytes = MAX(ring_bytes / COPIES_IN_RING, MIN(ring_bytes / COPIES_IN_SMALL_RING,
							      (uint64_t)STACK_COPY_BYTES_ENOUGH));
	uint64_t each = ring_bytes / (dense_copies(plan) ?: 1);
	uint64_t words = subtract_or_zero(each, BYTES_BESIDE_COPY) / sizeof(uint64_t);
	return MIN(bytes, MAX(words * sizeof(uint64_t), (uint64_t)COPY_BYTES_MIN));
}
