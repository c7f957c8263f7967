/* Works until a line arrives on standard input, and then repeats it. */
#include "workload.h"

#include <poll.h>
#include <stdio.h>

NAMED void work(void)
{
	spin(2000000);
}

int main(void)
{
	if (puts("started") < 0 || fflush(stdout))
		return 1;
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0))
		work();
	char line[80];
	return !fgets(line, sizeof(line), stdin) || printf("finished with %s", line) < 0;
}
