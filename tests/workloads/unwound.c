/*
 * unwound MODE ROUNDS: spends its time below 20 calls of descend() and a callback from qsort.
 * The modes choose what lies beyond: spin, signal, clock, stub, syscall, aligned, thread, deep.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
/* After a call, it keeps that call from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

enum {
	DEPTH = 20
};

static void (*innermost)(void);
static long rounds;
static volatile long sink;
static const char *volatile empty = "";

static KEPT void spin(void)
{
	for (int i = 0; i < 2000; i++)
		sink += i;
}

static KEPT void on_signal(int number)
{
	(void)number;
	spin();
	STAY();
}

static KEPT void use_signal(void)
{
	raise(SIGUSR1);
	STAY();
}

static KEPT void use_clock(void)
{
	struct timespec now;
	for (int i = 0; i < 50; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static KEPT void use_stub(void)
{
	for (int i = 0; i < 500; i++)
		sink = (long)strlen(empty);
}

static KEPT void use_syscall(void)
{
	for (int i = 0; i < 10; i++)
		sink = getppid();
}

/* Its frame address can only be given by an expression. */
static KEPT void use_aligned(void)
{
	volatile unsigned char fixed[64] __attribute__((aligned(64))), varying[1 + (sink & 15)];
	fixed[0] = varying[0] = 1;
	spin();
	sink = fixed[0] + varying[0];
}

static KEPT void use_deep(void)
{
	volatile unsigned char large[24000];
	/* The kernel's copy ends at a page that was never touched. */
	for (size_t i = 0; i < sizeof(large); i += 1024)
		large[i] = 1;
	spin();
	sink = large[0];
}

static KEPT int compare(const void *left, const void *right)
{
	innermost();
	return *(const int *)left - *(const int *)right;
}

static KEPT void descend(int depth)
{
	char secret[] = "MARKER-ON-THE-STACK";
	__asm__ volatile("" : : "r"(secret) : "memory");
	if (depth > 1)
		descend(depth - 1);
	else
		for (long round = 0; round < rounds; round++)
			qsort((int[]){ 5, 3, 7, 1, 6, 2, 8, 4 }, 8, sizeof(int), compare);
	STAY();
}

static KEPT void *in_thread(void *unused)
{
	descend(DEPTH);
	STAY();
	return unused;
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*function)(void);
	} modes[] = {
		{ "spin", spin },	    { "signal", use_signal },	{ "clock", use_clock },
		{ "stub", use_stub },	    { "syscall", use_syscall }, { "thread", spin },
		{ "aligned", use_aligned }, { "deep", use_deep },
	};
	for (size_t i = 0; count == 3 && i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(arguments[1], modes[i].name))
			innermost = modes[i].function;
	if (!innermost)
		return 2;
	rounds = strtol(arguments[2], NULL, 10);
	signal(SIGUSR1, on_signal);
	pthread_t thread;
	if (!strcmp(arguments[1], "thread"))
		return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
	descend(DEPTH);
	return 0;
}
