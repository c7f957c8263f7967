/* Picks blocks by a Poisson process over their cost, and follows them until they are freed. */
#include "record/heap/sampler/sampler.h"

#include <errno.h>

/* All arithmetic is in integers, as the program may watch the flags of its floating point. */
enum {
	HALF_LIFE_NS = 1000000000,
	LOOK_NS = 5000000,
	COSTS_PER_REVIEW = 1024,
	CPUS_MAX = 4,
	IDLE_SLOWDOWN = 8,
	FRACTION_BITS = 16,
	LN_2 = 45426, /* with that many bits of fraction */
	/* A small program has all its blocks sampled. */
	CERTAIN_SAMPLES = 128,
	/* The recent cost of a class is spread over so many samples, and more as it grows. */
	SAMPLES_MIN = 16,
	SAMPLES_MAX = 96,
	/* A short run gets close estimates, and a long one a low cost. */
	EARLY_SAMPLES = 768,
	LATER_SAMPLES_MAX = 48,
	COST_FOR_MORE_SAMPLES = 8192,
	BLOCKS_PER_DOUBLING = 8192,
	DOUBLINGS_IN_RING = 16,
	DOUBLINGS_FOR_RING_MAX = 5, /* beyond that, a block with no stack is better than none */
	MEAN_BITS_MAX = 44,
};

static uint64_t next_random(void)
{
	uint64_t value = this_thread.random += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	return value ^ value >> 32;
}

/* Each squaring of the mantissa gives one more bit of the logarithm. */
static uint64_t draw_exponential(uint64_t mean)
{
	uint64_t uniform = next_random() >> 32 | 1;
	int zeros = __builtin_clzll(uniform) - 32;
	uint64_t mantissa = uniform << zeros, fraction = 0;
	for (int bit = 0; bit < FRACTION_BITS; bit++) {
		mantissa = mantissa * mantissa >> 31;
		fraction = fraction << 1 | mantissa >> 32;
		mantissa >>= mantissa >> 32;
	}
	uint64_t log2 = ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
	return (uint64_t)((unsigned __int128)mean * log2 * LN_2 >> 2 * FRACTION_BITS);
}

/*
 * The time by which rates are taken: mostly the CPU time of the threads that allocate, so that a
 * workload which gets little of a CPU pays the same share of it. Many CPUs count as a few.
 */
static uint64_t work_time_ns(uint64_t wall_ns)
{
	if (wall_ns - this_thread.looked_ns > LOOK_NS) {
		uint64_t cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
		if (this_thread.looked_ns && cpu_ns > this_thread.cpu_ns)
			HEAP_ADD(heap_table->cpu_ns, cpu_ns - this_thread.cpu_ns);
		this_thread.looked_ns = wall_ns;
		this_thread.cpu_ns = cpu_ns;
	}
	uint64_t cpu_ns = HEAP_LOAD(heap_table->cpu_ns);
	uint64_t most_ns = CPUS_MAX * (wall_ns - heap_table->started_ns);
	return (cpu_ns < most_ns ? cpu_ns : most_ns) + wall_ns / IDLE_SLOWDOWN;
}

static uint64_t recent_cost(unsigned class, uint64_t time_ns)
{
	struct heap_rate *rate = &heap_table->rates[class];
	uint64_t since_ns = HEAP_LOAD(rate->time_ns), cost = HEAP_LOAD(rate->recent_cost);
	uint64_t age_ns = time_ns > since_ns ? time_ns - since_ns : 0;
	if (age_ns / HALF_LIFE_NS >= 64)
		return 0;
	cost >>= age_ns / HALF_LIFE_NS;
	return cost - (cost >> FRACTION_BITS) *
			      ((age_ns % HALF_LIFE_NS << FRACTION_BITS) / HALF_LIFE_NS / 2);
}

/* Fewer samples are better than lost ones, so the mean grows as the table or the ring fills. */
static uint64_t doublings_for_room(void)
{
	uint64_t doublings = HEAP_LOAD(heap_table->block_pool.used) / BLOCKS_PER_DOUBLING;
	uint64_t room = heap_table->samples_in_ring;
	uint64_t drained = HEAP_LOAD(heap_table->drained_samples);
	uint64_t waiting = HEAP_LOAD(heap_table->samples) - drained;
	uint64_t for_ring =
		room && waiting > room / 2 ? (waiting - room / 2) * DOUBLINGS_IN_RING / room : 0;
	return doublings + (for_ring < DOUBLINGS_FOR_RING_MAX ? for_ring : DOUBLINGS_FOR_RING_MAX);
}

/* All processes share the rates, so a storm of short ones costs no more than one long one. */
static uint64_t choose_mean(unsigned class, uint64_t time_ns)
{
	uint64_t cost = recent_cost(class, time_ns), samples = SAMPLES_MIN;
	uint64_t taken = HEAP_LOAD(heap_table->samples);
	uint64_t most = taken < EARLY_SAMPLES ? SAMPLES_MAX : LATER_SAMPLES_MAX;
	while (samples < most && samples * samples * COST_FOR_MORE_SAMPLES < cost)
		samples += SAMPLES_MIN / 2;
	uint64_t mean = taken < CERTAIN_SAMPLES ? 1 : cost / samples + 1;
	uint64_t doublings = doublings_for_room();
	return doublings >= MEAN_BITS_MAX || mean >> (MEAN_BITS_MAX - doublings)
		       ? UINT64_C(1) << MEAN_BITS_MAX
		       : mean << doublings;
}

/* After a burst the mean is too long, so it is reviewed after some hundred small blocks. */
static void count_down(unsigned class, uint64_t cost)
{
	struct countdown *countdown = &this_thread.countdowns[class];
	uint64_t stride = countdown->cost_of_each * (COSTS_PER_REVIEW >> 2 * class);
	countdown->left = (int64_t)(cost < stride ? cost : stride);
	countdown->beyond = cost < stride ? 0 : cost - stride;
}

static void restart_countdown(unsigned class, uint64_t mean)
{
	this_thread.countdowns[class].mean = mean;
	count_down(class, draw_exponential(mean));
}

void start_countdown(unsigned class)
{
	this_thread.countdowns[class] =
		(struct countdown){ .cost_of_each = heap_cost_of_each(class),
				    .counts = this_thread.entry->counts[class] };
	restart_countdown(class, choose_mean(class, work_time_ns(now_ns())));
}

bool attach_block(void *block, uint32_t place)
{
	size_t bucket = bucket_of(block);
	for (unsigned way = 0; way < WAYS; way++) {
		uint8_t bit = (uint8_t)(1U << way);
		if (__atomic_fetch_or(&this_process->taken_ways[bucket], bit, __ATOMIC_ACQ_REL) &
		    bit)
			continue;
		HEAP_STORE(this_process->blocks[way][bucket], place);
		return true;
	}
	HEAP_ADD(heap_table->dropped_samples, 1);
	return false;
}

uint32_t detach_block(void *block)
{
	size_t bucket = bucket_of(block);
	for (unsigned ways = HEAP_LOAD(this_process->taken_ways[bucket]); ways; ways &= ways - 1) {
		int way = __builtin_ctz(ways);
		uint32_t *slot = &this_process->blocks[way][bucket], place = HEAP_LOAD(*slot);
		if (!place || heap_table->blocks[place - 1].address != (uintptr_t)block ||
		    !__atomic_compare_exchange_n(slot, &place, 0, false, __ATOMIC_ACQ_REL,
						 __ATOMIC_RELAXED))
			continue;
		__atomic_fetch_and(&this_process->taken_ways[bucket], (uint8_t) ~(1U << way),
				   __ATOMIC_RELEASE);
		return place;
	}
	return 0;
}

void end_block(uint32_t place)
{
	HEAP_STORE(heap_table->blocks[place - 1].freed_ns, now_ns());
}

static void sample_block(void *block, size_t size, uint64_t mean, uint64_t time_ns)
{
	/* A block of this address is still there if it was freed by a way that is not seen. */
	uint32_t stale = detach_block(block);
	if (stale)
		end_block(stale);
	uint32_t place = claim_entry(&heap_table->block_pool, &heap_table->blocks->state,
				     sizeof(struct heap_block), HEAP_BLOCKS_MAX);
	if (place == HEAP_BLOCKS_MAX) {
		HEAP_ADD(heap_table->dropped_samples, 1);
		return;
	}
	struct heap_block *entry = &heap_table->blocks[place];
	const uint64_t *counts = this_thread.entry->counts[heap_class(size)];
	FILL_ENTRY(entry, (uintptr_t)block, size, mean,
		   { counts[HEAP_ALLOCATIONS], counts[HEAP_BYTES] }, time_ns,
		   .thread = (uint32_t)(this_thread.entry - heap_table->threads),
		   .calls_stub = borrowed_stub != NULL);
	/* A block whose free would be missed must not pass for a leak. */
	if (!attach_block(block, place + 1))
		entry->freed_ns = time_ns;
	HEAP_STORE(entry->state, HEAP_FILLED);
	if (borrowed_stub)
		borrowed_stub(place, time_ns);
	HEAP_STORE(entry->trapped_ns, now_ns());
}

void *review_block(void *block, size_t size)
{
	unsigned class = heap_class(size);
	struct countdown *countdown = &this_thread.countdowns[class];
	uint64_t mean = countdown->mean;
	int64_t rest = countdown->left + (int64_t)countdown->beyond;
	if (rest >= 0) {
		count_down(class, (uint64_t)rest);
		/* A Poisson process has no memory, so it may start again at any time. */
		uint64_t fitting = choose_mean(class, work_time_ns(now_ns()));
		if (fitting < mean / 2)
			restart_countdown(class, fitting);
		return block;
	}
	int os_error = errno;
	restart_countdown(class, mean);
	uint64_t born_ns = now_ns(), time_ns = work_time_ns(born_ns), cost = heap_cost(size);
	uint64_t stands_for = cost > mean ? cost + mean / 2 : mean + cost / 2;
	HEAP_STORE(heap_table->rates[class].recent_cost, recent_cost(class, time_ns) + stands_for);
	HEAP_STORE(heap_table->rates[class].time_ns, time_ns);
	HEAP_ADD(heap_table->samples, 1);
	restart_countdown(class, choose_mean(class, time_ns));
	sample_block(block, size, mean, born_ns);
	errno = os_error;
	return block;
}
