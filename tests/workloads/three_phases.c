/* Three functions, one after the other. It prints the CPU time and the faults of each. */
#include <stdio.h>

#include "workload.h"

/* A fault's time is the kernel's, so each phase mostly spins. */
#define PHASE(name, rounds, faults)                                                                \
	NAMED void name(void)                                                                      \
	{                                                                                          \
		uint64_t start_ns = thread_cpu_ns();                                               \
		for (int round = 0; round < (rounds); round++) {                                   \
			spin_for_ms(1);                                                            \
			take_faults(faults);                                                       \
		}                                                                                  \
		printf("%s %lu %d\n", #name, (unsigned long)(thread_cpu_ns() - start_ns),          \
		       (rounds) * (faults));                                                       \
	}

PHASE(first, 500, 10)
PHASE(second, 300, 50)
PHASE(third, 200, 25)

int main(void)
{
	first();
	second();
	third();
	return 0;
}
