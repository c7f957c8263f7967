/* The ./app of the docs' examples. With the argument "until-killed" it never ends. */
#include "workload.h"

#include <string.h>

NAMED void parse(void)
{
	take_faults(3000);
	spin_for_ms(10);
}

NAMED void digest(void)
{
	spin_for_ms(20);
}

int main(int argc, char **argv)
{
	do {
		for (int round = 0; round < 4; round++) {
			parse();
			digest();
		}
	} while (!strcmp(argv[argc - 1], "until-killed"));
	return 0;
}
