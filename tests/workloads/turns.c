/*
 * turns time|faults ROUNDS FIRST SECOND: two processes take turns. Each turn spends FIRST in
 * first() and then SECOND in second(), in nanoseconds or in page faults.
 */
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

INLINED void work(uint64_t amount, uint64_t spins_per_us)
{
	if (spins_per_us)
		spin(amount * spins_per_us / 1000);
	else
		take_faults(amount);
}

NAMED __attribute__((aligned(64))) void first(uint64_t amount, uint64_t spins_per_us)
{
	work(amount, spins_per_us);
}

NAMED __attribute__((aligned(64))) void second(uint64_t amount, uint64_t spins_per_us)
{
	work(amount, spins_per_us);
	__asm__ volatile("nop");
}

int main(int argc, char **argv)
{
	int there[2], back[2];
	if (argc != 5 || pipe(there) || pipe(back))
		return 1;
	uint64_t start_ns = thread_cpu_ns();
	spin(1000000);
	uint64_t spins_per_us = 1 + 1000000000 / (thread_cpu_ns() - start_ns);
	if (!strcmp(argv[1], "faults"))
		spins_per_us = 0;
	pid_t child = fork();
	char byte = 0;
	if (child && write(back[1], &byte, 1) != 1)
		return 1;
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		if (read(child ? back[0] : there[0], &byte, 1) != 1)
			return 1;
		first(strtoull(argv[3], NULL, 10), spins_per_us);
		second(strtoull(argv[4], NULL, 10), spins_per_us);
		if (write(child ? there[1] : back[1], &byte, 1) != 1)
			return 1;
	}
	return child && wait(NULL) < 0;
}
