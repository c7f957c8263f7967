/* names_stub DISTANCE: calls strlen() 1,000 times, and prints an address near the caller. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) void call_strlen(void);

void call_strlen(void)
{
	for (int turn = 0; turn < 1000; turn++) {
		volatile size_t length = strlen("");
		(void)length;
	}
}

int main(int argc, char **argv)
{
	call_strlen();
	printf("%#lx\n", (long)call_strlen + strtol(argv[argc - 1], NULL, 10));
	return 0;
}
