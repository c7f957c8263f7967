/* Spends 200 ms on one short call, CALL, so that the way there gets samples too. */
#include "workload.h"

#ifndef CALL
#define CALL getppid()
#endif

int main(void)
{
	for (uint64_t end = thread_cpu_ns() + 200000000; thread_cpu_ns() < end;)
		for (int turn = 0; turn < 20000; turn++) {
			volatile long result = (long)CALL;
			(void)result;
		}
	return 0;
}
