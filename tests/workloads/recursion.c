/* recursion ROUNDS: spends its time below 2,000 calls of descend(), each with FRAME bytes. */
#include <stdlib.h>

#ifndef FRAME
#define FRAME 8
#endif

static volatile long sink;

static __attribute__((noipa)) void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		sink += i;
}

static __attribute__((noipa)) void descend(int depth, long rounds)
{
	volatile char locals[FRAME];
	locals[0] = 1;
	if (depth > 1)
		descend(depth - 1, rounds);
	else
		spin(rounds);
	sink += locals[0];
}

int main(int count, char **arguments)
{
	if (count != 2)
		return 2;
	descend(2000, strtol(arguments[1], NULL, 10));
	return 0;
}
