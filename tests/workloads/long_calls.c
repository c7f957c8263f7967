/* Runs one function for 20 ms, between two stretches of half a second in the kernel. */
#include <fcntl.h>

#include "workload.h"

static void stay_in_kernel(int random)
{
	static char buffer[16 << 20];
	for (uint64_t end = thread_cpu_ns() + 500000000; thread_cpu_ns() < end;)
		if (read(random, buffer, sizeof(buffer)) < 0)
			abort();
}

NAMED void brief(void)
{
	spin_for_ms(20);
}

int main(void)
{
	int random = open("/dev/urandom", O_RDONLY);
	stay_in_kernel(random);
	brief();
	stay_in_kernel(random);
	return 0;
}
