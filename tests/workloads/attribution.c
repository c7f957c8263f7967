/* Functions that take page faults, beside others that take none. The argument picks the pattern. */
#include <string.h>

#include "workload.h"

enum {
	PAGES = 1000,
};

static char *memory;
static size_t page, next_page;

/* With no system call of its own, so that a burst lasts microseconds. */
INLINED void touch(int faults)
{
	for (int fault = 0; fault < faults; fault++)
		((volatile char *)memory)[next_page++ * page] = 1;
}

NAMED void toucher(int faults)
{
	touch(faults);
}

NAMED void lesser_toucher(int faults)
{
	touch(faults);
}

NAMED void third_toucher(int faults)
{
	touch(faults);
}

NAMED void spinner(uint64_t turns)
{
	spin(turns);
}

NAMED void third(uint64_t turns)
{
	spin(turns);
}

static void make_room(int faults)
{
	if (next_page + (size_t)faults <= PAGES)
		return;
	madvise(memory, PAGES * page, MADV_DONTNEED);
	next_page = 0;
}

/* How many turns of spin() take a microsecond. */
static uint64_t calibrate(void)
{
	uint64_t start_ns = thread_cpu_ns();
	spin(2000000);
	return 1 + 2000000000 / (thread_cpu_ns() - start_ns);
}

static void alternate(uint64_t turns_per_us)
{
	for (int round = 0; round < 5000; round++) {
		make_room(20);
		toucher(20);
		spinner(100 * turns_per_us);
	}
}

static void in_bursts(uint64_t turns_per_us)
{
	for (int round = 0; round < 10000; round++) {
		make_room(5);
		toucher(4);
		spinner(50 * turns_per_us);
		lesser_toucher(1);
	}
}

/* A period that suits the burst lasts for many ticks in what follows. */
static void slow_down(uint64_t turns_per_us)
{
	for (int round = 0; round < 10; round++) {
		make_room(PAGES);
		third_toucher(PAGES);
	}
	for (int round = 0; round < 4000; round++) {
		make_room(2);
		toucher(1);
		spinner(200 * turns_per_us);
		lesser_toucher(1);
	}
}

static void rarely(uint64_t turns_per_us)
{
	for (int round = 0; round < 100; round++) {
		toucher(2);
		spinner(2000 * turns_per_us);
	}
}

static void in_phases(uint64_t turns_per_us)
{
	for (int phase = 0; phase < 2; phase++) {
		for (uint64_t end = thread_cpu_ns() + 200000000; thread_cpu_ns() < end;) {
			make_room(PAGES);
			toucher(PAGES);
		}
		spinner(300000 * turns_per_us);
	}
}

int main(int argc, char **argv)
{
	page = (size_t)getpagesize();
	memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		      0);
	if (argc != 2 || memory == MAP_FAILED)
		return 2;
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	uint64_t turns_per_us = calibrate();
	if (!strcmp(argv[1], "bursts"))
		in_bursts(turns_per_us);
	else if (!strcmp(argv[1], "slowing"))
		slow_down(turns_per_us);
	else if (!strcmp(argv[1], "rare"))
		rarely(turns_per_us);
	else if (!strcmp(argv[1], "phases"))
		in_phases(turns_per_us);
	else
		alternate(turns_per_us);
	if (!strcmp(argv[1], "alternate-then-third"))
		third(400000 * turns_per_us);
	return 0;
}
