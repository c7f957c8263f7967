/* Two threads whose functions retire known numbers of instructions. It prints those numbers. */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>

enum {
	ROUNDS = 2,
	LARGE = 150000000,
	MEDIUM = 70000000,
	SMALL = 30000000,
};

/* Two instructions a turn, whatever the compiler. */
INLINED void retire(uint64_t instructions)
{
	uint64_t turns = instructions / 2;
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__riscv)
	__asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(turns));
#else
#error "there is no counted loop for this architecture"
#endif
}

NAMED void large(void)
{
	retire(LARGE);
}

NAMED void medium(void)
{
	retire(MEDIUM);
}

NAMED void small(void)
{
	retire(SMALL);
}

NAMED void *second_thread(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		medium();
		small();
	}
	return unused;
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, second_thread, NULL))
		return 1;
	for (int round = 0; round < ROUNDS; round++)
		large();
	printf("{\"large\": %d, \"medium\": %d, \"small\": %d}\n", ROUNDS * LARGE, ROUNDS * MEDIUM,
	       ROUNDS * SMALL);
	return pthread_join(thread, NULL);
}
