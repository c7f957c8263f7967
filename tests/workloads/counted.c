/* Two threads whose functions retire known numbers of instructions. It prints those numbers. */
#include "retire.h"

#include <pthread.h>
#include <stdio.h>

enum {
	ROUNDS = 2,
	LARGE = 150000000,
	MEDIUM = 70000000,
	SMALL = 30000000,
};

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
