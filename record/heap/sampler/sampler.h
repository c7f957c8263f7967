/*
 * The library that `--heap` preloads. It takes no lock, allocates nothing and keeps no descriptor,
 * so it is safe in a signal handler, after a fork, and with the recorder gone.
 */
#pragma once

#include "format/heap_table.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
#define HOT static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum {
	BUCKETS = 1 << 15,
	WAYS = 8,
};

/* The sampled blocks of this process, by address. A fork leaves the child all zeros. */
struct sampled_process {
	int32_t pid; /* 0 until its first allocation */
	uint8_t taken_ways[BUCKETS]; /* a bit for each; most frees read only this */
	uint32_t blocks[WAYS][BUCKETS]; /* places in the table, from 1 */
};

/* Of one class. The cost until the next sample is `left` and `beyond` together. */
struct countdown {
	int64_t left; /* until the next review */
	uint64_t cost_of_each; /* beside its size */
	uint64_t *counts; /* in the thread's entry */
	uint64_t beyond, mean;
};

struct sampled_thread {
	int32_t pid; /* it has an entry if this is the process's */
	bool is_joining, is_muted;
	struct heap_thread *entry;
	/* One allocation function may call another, as new does malloc. A block counts once. */
	void *last_counted;
	uint64_t random;
	uint64_t looked_ns, cpu_ns; /* when it last read its CPU time, and what that was */
	struct countdown countdowns[HEAP_CLASSES];
};

#pragma GCC visibility push(hidden)
extern struct heap_table *heap_table; /* or NULL */
extern struct sampled_process *this_process;
extern __thread struct sampled_thread this_thread __attribute__((tls_model("initial-exec")));
extern void (*borrowed_stub)(uint64_t place, uint64_t born_ns); /* or NULL */

/* A vacant entry's place, or `limit`. `states` is that of the first, and `stride` their size. */
uint32_t claim_entry(struct heap_pool *pool, uint32_t *states, size_t stride, uint32_t limit);
/* All but `state`, which comes last. An assignment would zero that first, and so make it vacant. */
#define FILL_ENTRY(entry, ...)                                                                     \
	__builtin_memcpy(entry, &(__typeof__(*(entry))){ __VA_ARGS__ },                            \
			 offsetof(__typeof__(*(entry)), state))
/* Of a thread that has no entry yet. */
void *count_first_block(void *block, size_t size);
const char *own_path(void);
void note_resident_size(void);

void start_countdown(unsigned class);
/* After a block has been counted: samples it if it is due, and follows the rate. Returns it. */
void *review_block(void *block, size_t size);
/* Takes the block out of the process's, and returns its place from 1; or 0 if it is not there. */
uint32_t detach_block(void *block);
/* Undoes that. */
bool attach_block(void *block, uint32_t place);
void end_block(uint32_t place);

void find_cxx_functions(void);
#pragma GCC visibility pop

static inline uint64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* The neighbours in a page share cache lines. */
HOT size_t bucket_of(const void *block)
{
	uint64_t address = (uintptr_t)block;
	return (((address >> 12) * 0x9e3779b97f4a7c15 >> 40) + (address >> 4)) % BUCKETS;
}

/* Only one thread writes it, but a signal handler must not come between the load and the store. */
HOT void add_count(uint64_t *count, uint64_t amount)
{
#ifdef __x86_64__
	__asm__ volatile("addq %1, %0" : "+m"(*count) : "er"(amount));
#else
	HEAP_ADD(*count, amount);
#endif
}

HOT void begin_allocation(void)
{
	this_thread.last_counted = NULL;
}

HOT void *count_in_entry(void *block, size_t size)
{
	struct countdown *countdown = &this_thread.countdowns[heap_class(size)];
	uint64_t *counts = countdown->counts;
	add_count(&counts[HEAP_ALLOCATIONS], 1);
	add_count(&counts[HEAP_BYTES], size);
	countdown->left -= (int64_t)(size + countdown->cost_of_each);
	return RARELY(countdown->left < 0) ? review_block(block, size) : block;
}

HOT void *count_block(void *block, size_t size)
{
	if (RARELY(!block || block == this_thread.last_counted))
		return block;
	this_thread.last_counted = block;
	return RARELY(this_thread.pid != this_process->pid) ? count_first_block(block, size)
							    : count_in_entry(block, size);
}

/* For a block that is about to be freed. */
HOT bool may_be_sampled(void *block)
{
	void *last = this_thread.last_counted;
	this_thread.last_counted = last == block ? NULL : last;
	return HEAP_LOAD(this_process->taken_ways[bucket_of(block)]);
}

HOT uint32_t detach_if_sampled(void *block)
{
	return RARELY(may_be_sampled(block)) ? detach_block(block) : 0;
}

/* Before the real free, after which another thread may get the same address. */
HOT void count_free(void *block)
{
	uint32_t place = detach_if_sampled(block);
	if (RARELY(place))
		end_block(place);
}
