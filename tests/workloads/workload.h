/* Work of a known amount. It is inlined, so that it counts for the function that asks for it. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))
/* Keeps a function a function of its own, under its own name. */
#if __has_attribute(noipa)
#define NAMED static __attribute__((noipa))
#else
#define NAMED static __attribute__((noinline))
#endif

INLINED void spin(uint64_t turns)
{
	for (uint64_t turn = 0; turn < turns; turn++)
		__asm__ volatile("");
}

static inline uint64_t thread_cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Uses this much CPU time, however busy the machine is. */
INLINED void spin_for_ms(uint64_t ms)
{
	for (uint64_t end = thread_cpu_ns() + ms * 1000000; thread_cpu_ns() < end;)
		spin(200000);
}

/* Takes exactly this many page faults. */
INLINED void take_faults(size_t faults)
{
	size_t page = (size_t)getpagesize(), batch = 256;
	for (size_t left = faults; left; left -= batch) {
		batch = left < batch ? left : batch;
		char *memory = (char *)mmap(NULL, batch * page, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (memory == MAP_FAILED)
			abort();
		madvise(memory, batch * page, MADV_NOHUGEPAGE);
		for (size_t i = 0; i < batch; i++)
			((volatile char *)memory)[i * page] = 1;
		munmap(memory, batch * page);
	}
}
