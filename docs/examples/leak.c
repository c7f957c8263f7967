/* Serves requests, and forgets to free what it keeps of the failed ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static char *volatile last_failure;

APART static char *read_request(int number)
{
	return memset(malloc(64 << 10), number % 251, 64 << 10);
}

APART static void log_failure(const char *request)
{
	last_failure = memcpy(malloc(8 << 10), request, 8 << 10);
}

int main(int argc, char **argv)
{
	int requests = argc > 1 ? atoi(argv[1]) : 500000;
	for (int number = 0; number < requests; number++) {
		char *request = read_request(number);
		if (request[number % 1000] % 20 == 0)
			log_failure(request);
		free(request);
	}
	return 0;
}
