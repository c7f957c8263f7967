/*
 * The memory that the recorder shares with the heap's sampler, in every process of a workload.
 * Counts and frees are only here, so they outlast a killed process and no ring can lose them. A
 * ring carries just the stack of each sampled block. The recorder trusts none of it.
 */
#pragma once

#include <stdint.h>

#define HEAP_VARIABLE "LEADSAMP_HEAP" /* "INODE PATH" of the table */
#define HEAP_STUB_MARK "heapstub" /* it stands 8 bytes after the stub, in the sampler's file */

enum {
	/* Each is sampled apart, so that a churn of large blocks hides no leak of small ones. */
	HEAP_CLASSES = 5,
	HEAP_THREADS_MAX = 1 << 16,
	HEAP_BLOCKS_MAX = 1 << 17,
};

enum heap_measure {
	HEAP_ALLOCATIONS,
	HEAP_BYTES,
	HEAP_MEASURES,
};

/* The sampler takes an entry through these, and only the recorder makes it vacant again. */
enum heap_entry_state {
	HEAP_VACANT,
	HEAP_CLAIMED,
	HEAP_FILLED,
};

struct heap_pool {
	uint32_t search_from, end, used; /* no entry from `end` on was ever claimed */
};

struct heap_thread {
	_Alignas(128) uint64_t counts[HEAP_CLASSES][HEAP_MEASURES];
	uint64_t started_ns;
	uint64_t last_resident_bytes; /* of its process, if this thread ended that; else 0 */
	int32_t pid, tid;
	uint32_t is_bypassed; /* the program has a malloc of its own */
	uint32_t state;
};

/* A sampled block. It was picked with the chance 1 - exp(-heap_cost(size) / mean). */
struct heap_block {
	uint64_t address, size, mean;
	uint64_t counts[HEAP_MEASURES]; /* of its thread and class, up to and with it */
	uint64_t born_ns;
	uint64_t trapped_ns, freed_ns; /* 0 until then. By the first, its stack is in a ring */
	uint32_t thread;
	uint16_t calls_stub;
	uint32_t state;
};

struct heap_rate {
	uint64_t recent_cost, time_ns;
};

struct heap_table {
	/* Set by the recorder. The stub is called with a block's place and its `born_ns`. */
	uint64_t pid_namespace, time_namespace, started_ns;
	uint64_t stub_address, stub_offset; /* the first is 0 if no stacks are wanted */
	uint64_t samples_in_ring; /* how many it holds; 0 is any number */
	uint64_t drained_samples;

	_Alignas(128) uint64_t samples;
	uint64_t cpu_ns; /* of the threads that allocate */
	struct heap_rate rates[HEAP_CLASSES];
	uint64_t stray_counts[HEAP_MEASURES]; /* of threads that have no entry */
	uint64_t dropped_samples; /* for lack of room */
	struct heap_pool thread_pool, block_pool;
	struct heap_thread threads[HEAP_THREADS_MAX];
	struct heap_block blocks[HEAP_BLOCKS_MAX];
};

/* The classes begin at 0, 256, 4 Ki, 64 Ki and 1 Mi bytes. */
static inline unsigned heap_class(uint64_t size)
{
	unsigned class = (unsigned)(63 - __builtin_clzll(size | 16)) / 4 - 1;
	return class < HEAP_CLASSES ? class : HEAP_CLASSES - 1;
}

/* With this much added, the small blocks of a class get enough samples to be counted well. */
static inline uint64_t heap_cost_of_each(unsigned class)
{
	return UINT64_C(64) << 4 * class;
}

static inline uint64_t heap_cost(uint64_t size)
{
	return size + heap_cost_of_each(heap_class(size));
}

#define HEAP_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define HEAP_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define HEAP_ADD(place, amount) __atomic_fetch_add(&(place), (amount), __ATOMIC_RELAXED)
