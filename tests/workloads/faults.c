/* faults N: takes N page faults as fast as it can. */
#include "workload.h"

int main(int argc, char **argv)
{
	take_faults(strtoul(argv[argc - 1], NULL, 10));
	return 0;
}
