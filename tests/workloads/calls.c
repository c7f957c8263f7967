/* calls N: N calls of up(), each with one write to `watched` and one getppid system call. */
#include "workload.h"

static volatile int watched;

NAMED void up(void)
{
	watched = getppid();
}

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--)
		up();
	return 0;
}
