/* Runs the next of three functions for each line that it reads, and answers with a line. */
#include <stdio.h>

#include "workload.h"

NAMED void before(void)
{
	spin_for_ms(100);
}

NAMED void during(void)
{
	spin_for_ms(600);
}

NAMED void after(void)
{
	spin_for_ms(50);
}

int main(void)
{
	void (*const steps[])(void) = { before, during, after };
	char line[16];
	for (size_t step = 0; fgets(line, sizeof(line), stdin) && step < 3; step++) {
		steps[step]();
		puts("done");
		fflush(stdout);
	}
	return 0;
}
