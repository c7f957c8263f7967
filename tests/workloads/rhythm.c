/*
 * Loops with a steady rhythm. Each spends a known part of every round in first(), and the rest in
 * second(). Several run in turn, with the thread named loop0, loop1 and so on.
 *
 *	rhythm time|faults|instructions ROUNDS:FIRST:SECOND...	in nanoseconds, or in counts
 *	rhythm sleeps COUNT
 */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "retire.h"

static enum {
	TIME,
	FAULTS,
	INSTRUCTIONS
} kind;
static uint64_t deadline_ns;
static volatile char *next_page;
static size_t page_bytes;

INLINED uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

INLINED void work(uint64_t amount)
{
	if (kind == INSTRUCTIONS)
		retire(amount);
	else if (kind == FAULTS)
		for (; amount; amount--, next_page += page_bytes)
			*next_page = 1;
	else
		for (deadline_ns += amount; now_ns() < deadline_ns;)
			continue;
}

NAMED void first(uint64_t amount)
{
	work(amount);
}

NAMED void second(uint64_t amount)
{
	work(amount);
	__asm__ volatile("nop");
}

static void loop(uint64_t rounds, uint64_t in_first, uint64_t in_second)
{
	size_t size = kind == FAULTS ? (in_first + in_second) * page_bytes : page_bytes;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (deadline_ns = now_ns(); rounds; rounds--) {
		next_page = memory;
		first(in_first);
		second(in_second);
		if (kind == FAULTS)
			madvise(memory, size, MADV_DONTNEED);
	}
	munmap(memory, size);
}

NAMED void sleeper(int count)
{
	while (count--)
		usleep(2000);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "sleeps")) {
		sleeper(atoi(argv[2]));
		return 0;
	}
	kind = !strcmp(argv[1], "time") ? TIME : !strcmp(argv[1], "faults") ? FAULTS : INSTRUCTIONS;
	page_bytes = (size_t)getpagesize();
	/* Each preemption or move would shift the samples against the loop, and so hide lockstep.
	 */
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	if (kind == TIME)
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	for (int i = 2; i < argc; i++) {
		unsigned long rounds, in_first, in_second;
		if (sscanf(argv[i], "%lu:%lu:%lu", &rounds, &in_first, &in_second) != 3)
			return 2;
		char name[16];
		snprintf(name, sizeof(name), "loop%d", i - 2);
		prctl(PR_SET_NAME, name);
		loop(rounds, in_first, in_second);
	}
	return 0;
}
