/* A burst of task switches, and then a slow loop in which two functions sleep once each. */
#include <sys/prctl.h>

#include "workload.h"

NAMED void first_nap(void)
{
	usleep(50);
	__asm__ volatile("");
}

NAMED void second_nap(void)
{
	usleep(50);
	__asm__ volatile("");
}

int main(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < 10000; i++)
		usleep(5);
	for (int round = 0; round < 1500; round++) {
		first_nap();
		for (uint64_t end = thread_cpu_ns() + 600000; thread_cpu_ns() < end;)
			spin(20000);
		second_nap();
	}
	return 0;
}
