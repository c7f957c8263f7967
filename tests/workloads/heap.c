/*
 * Allocates known amounts.
 *
 *	counts N	threads and children call each function N times; each task prints its own
 *counts leaks SEED	three functions leak 100, 50 and 20 MiB among a fourth's churn phases
 *builds 64 MiB, frees that, and then keeps 8 MiB churn N		allocates and frees N blocks
 *	grow N		callocs a block and reallocs it, N times
 *	/PATH N		loads that library, and calls its run(N)
 *	alone		checks errno, and allocates in a signal handler
 *	outlive		allocates, waits for a line, allocates, and runs itself as `churn`
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
	MIB = 1 << 20,
	THREADS = 3,
	PHASE_US = 300000,
};

static long rounds;

static void *kept(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

/* It prints with no buffer, which would be one more allocation. */
static void *call_each(void *unused)
{
	long allocations = 0, bytes = 0;
	for (long i = 0; i < rounds; i++) {
		size_t size = 64 * (size_t)(1 + i % 97);
		void *aligned = NULL;
		if (posix_memalign(&aligned, 64, size))
			abort();
		void *blocks[] = { reallocarray(realloc(kept(malloc(size)), 2 * size), 3, size),
				   calloc(2, size),
				   memalign(128, size),
				   aligned_alloc(64, size),
				   valloc(size),
				   aligned };
		for (size_t at = 0; at < sizeof(blocks) / sizeof(*blocks); at++)
			free(kept(blocks[at]));
		allocations += 8;
		bytes += 12 * (long)size;
	}
	char line[64];
	int length = snprintf(line, sizeof(line), "%ld %ld %ld\n", syscall(SYS_gettid), allocations,
			      bytes);
	if (write(STDOUT_FILENO, line, (size_t)length) != length)
		abort();
	return unused;
}

/* The children end without running anything more, and one of them skips the C library's fork. */
static void count_in_many_tasks(void)
{
	for (int way = 0; way < 3; way++) {
		if (way ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
			continue;
		call_each(NULL);
		if (way == 1)
			raise(SIGKILL);
		_exit(0);
	}
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, call_each, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	while (wait(NULL) > 0)
		continue;
}

#define SITE(name, touches)                                                                        \
	APART static void *name(size_t size)                                                       \
	{                                                                                          \
		return kept(memset(kept(malloc(size)), __LINE__, touches ? size : 0));             \
	}
SITE(leak_100, 0)
SITE(leak_50, 0)
SITE(leak_20, 0)
SITE(frees_all, 0)
SITE(build, 1)
SITE(keep, 1)

static size_t take(size_t *left, size_t wanted)
{
	wanted = wanted < *left ? wanted : *left;
	*left -= wanted;
	return wanted;
}

APART static void leak(unsigned seed)
{
	size_t left[] = { 100 * MIB, 50 * MIB, 20 * MIB };
	while (left[0] || left[1] || left[2]) {
		free(frees_all(1 + (size_t)rand_r(&seed) % 100000));
		if (left[0])
			leak_100(take(&left[0], 1 + (size_t)rand_r(&seed) % 100000));
		if (left[1])
			leak_50(take(&left[1], 1 + (size_t)rand_r(&seed) % 50000));
		if (left[2] && rand_r(&seed) % 100 == 0)
			leak_20(take(&left[2], MIB));
	}
}

static void run_phases(void)
{
	void *blocks[64];
	for (int i = 0; i < 64; i++)
		blocks[i] = build(MIB);
	usleep(PHASE_US);
	for (int i = 0; i < 64; i++)
		free(blocks[i]);
	usleep(PHASE_US);
	for (int i = 0; i < 8; i++)
		keep(MIB);
}

APART static void churn(long count)
{
	for (long i = 0; i < count; i++)
		free(frees_all(1000));
}

static volatile sig_atomic_t handled;

/* Its size is of another bin than those of the code that it interrupts, so glibc bears this. */
static void handle(int number)
{
	(void)number;
	free(kept(malloc(24))); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
	handled++;
}

static void behave_as_alone(void)
{
	if (errno || dlerror() || malloc(SIZE_MAX / 2 - (size_t)rounds) || errno != ENOMEM)
		abort();
	handle(0);
	churn(1);
	signal(SIGALRM, handle);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	long count = 1;
	for (; handled < 1000; count++) {
		errno = EDOM;
		churn(1);
		if (*(volatile int *)&errno != EDOM)
			abort();
	}
	signal(SIGALRM, SIG_IGN);
	fprintf(stderr, "%ld %ld %d\n", count + handled, 1000 * count + 24L * handled, dup(0));
}

int main(int argc, char **argv)
{
	rounds = argc > 2 ? atol(argv[2]) : 0;
	if (*argv[1] == '/')
		return ((int (*)(long))dlsym(dlopen(argv[1], RTLD_NOW), "run"))(rounds);
	if (!strcmp(argv[1], "counts"))
		count_in_many_tasks();
	if (!strcmp(argv[1], "leaks"))
		leak((unsigned)rounds);
	if (!strcmp(argv[1], "phases"))
		run_phases();
	if (!strcmp(argv[1], "churn"))
		churn(rounds);
	for (long i = 0; !strcmp(argv[1], "grow") && i < rounds; i++)
		free(kept(realloc(kept(calloc(1, 10)), 90)));
	if (!strcmp(argv[1], "alone"))
		behave_as_alone();
	if (strcmp(argv[1], "outlive") != 0)
		return 0;
	churn(1000);
	puts("waiting");
	fflush(stdout);
	getchar();
	leak(1);
	if (!fork())
		execl(argv[0], argv[0], "churn", "1000", NULL);
	int status = 1;
	wait(&status);
	printf("done %d\n", status);
	return 0;
}
