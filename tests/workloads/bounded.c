/*
 * Runs whose elapsed time is bounded in a known way. Each begins with `prepare`, and prints how
 * long its functions took by the clock, which on a busy machine includes their waits for a CPU.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

enum {
	MS = 1000000,
	WORKERS = 4,
	TURNS = 5,
	ITEMS = 20,
};

pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER, ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static long top_ms = 120;

static struct {
	_Atomic uint64_t prepare, serial, hold, longer, produce;
} * took;

INLINED uint64_t now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* By the wall clock, so that a busy machine changes the design as little as it can. */
INLINED uint64_t work(long ms)
{
	uint64_t from_ns = now_ns(CLOCK_MONOTONIC), ns;
	while ((ns = now_ns(CLOCK_MONOTONIC) - from_ns) < (uint64_t)ms * MS)
		for (volatile int i = 0; i < 2000; i++)
			continue;
	return ns;
}

INLINED uint64_t doze(long ms)
{
	uint64_t from_ns = now_ns(CLOCK_MONOTONIC);
	nanosleep(&(struct timespec){ 0, ms * MS }, NULL);
	return now_ns(CLOCK_MONOTONIC) - from_ns;
}

NAMED void prepare(void)
{
	took->prepare += work(60);
}

NAMED void serial(void)
{
	took->serial += work(top_ms);
}

NAMED void hold(void)
{
	took->hold += doze(10);
}

NAMED void think(void)
{
	work(1);
}

NAMED void *take_turns(void *unused)
{
	for (int i = 0; i < TURNS; i++) {
		pthread_mutex_lock(&stock_lock);
		hold();
		pthread_mutex_unlock(&stock_lock);
		think();
	}
	return unused;
}

NAMED void *longer(void *unused)
{
	took->longer += work(top_ms * 2);
	return unused;
}

NAMED void *shorter(void *unused)
{
	work(40);
	return unused;
}

NAMED void *background(void *unused)
{
	work(60000);
	return unused;
}

NAMED void produce(void)
{
	took->produce += work(12);
}

NAMED void consume(void)
{
	work(1);
}

static void run_pipeline(void)
{
	int ends[2];
	if (pipe(ends))
		abort();
	if (!fork()) {
		for (int i = 0; i < ITEMS; i++) {
			produce();
			if (write(ends[1], "", 1) != 1)
				abort();
		}
		_exit(0);
	}
	close(ends[1]);
	if (!fork()) {
		for (char item; read(ends[0], &item, 1) == 1;)
			consume();
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
}

typedef void *thread_fn(void *);

static void run_threads(thread_fn *const *functions)
{
	pthread_t threads[WORKERS];
	int count = 0;
	for (; count < WORKERS && functions[count]; count++)
		pthread_create(&threads[count], NULL, functions[count], NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static atomic_int holders;

#define HOLDER(function, lock, activity)                                                           \
	NAMED void *function(void *unused)                                                         \
	{                                                                                          \
		pthread_mutex_lock(&(lock));                                                       \
		printf("{\"" #lock "\":%d}\n", gettid());                                          \
		holders++;                                                                         \
		activity(150);                                                                     \
		pthread_mutex_unlock(&(lock));                                                     \
		doze(50);                                                                          \
		return unused;                                                                     \
	}

#define WAITER(function, lock)                                                                     \
	NAMED void *function(void *unused)                                                         \
	{                                                                                          \
		while (holders < 2)                                                                \
			doze(1);                                                                   \
		pthread_mutex_lock(&(lock));                                                       \
		pthread_mutex_unlock(&(lock));                                                     \
		return unused;                                                                     \
	}

HOLDER(restock, stock_lock, doze)
HOLDER(audit, ledger_lock, work)
WAITER(sell, stock_lock)
WAITER(pay, ledger_lock)

int main(int argc, char **argv)
{
	took = mmap(NULL, sizeof(*took), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (argc < 2 || took == MAP_FAILED)
		return 2;
	top_ms = argc > 2 ? atol(argv[2]) : top_ms;
	if (!strcmp(argv[1], "background"))
		pthread_create(&(pthread_t){ 0 }, NULL, background, NULL);
	prepare();
	uint64_t from_ns = now_ns(CLOCK_MONOTONIC);
	if (!strcmp(argv[1], "convoy"))
		run_threads((thread_fn *[]){ take_turns, take_turns, take_turns, take_turns });
	else if (!strcmp(argv[1], "uneven"))
		run_threads((thread_fn *[]){ shorter, longer, shorter, NULL });
	else if (!strcmp(argv[1], "locks"))
		run_threads((thread_fn *[]){ restock, audit, sell, pay });
	else if (!strcmp(argv[1], "pipeline"))
		run_pipeline();
	else if (!strcmp(argv[1], "serial"))
		run_threads((thread_fn *[]){ shorter, shorter, shorter, shorter });
	if (!strcmp(argv[1], "serial") || !strcmp(argv[1], "background"))
		serial();
	printf("{\"phase\":%lu}\n", now_ns(CLOCK_MONOTONIC) - from_ns);
	printf("{\"prepare\":%lu,\"serial\":%lu,\"hold\":%lu,\"longer\":%lu,\"produce\":%lu}\n",
	       took->prepare, took->serial, took->hold, took->longer, took->produce);
	return 0;
}
