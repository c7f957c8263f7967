/* Two threads and a child that compute, take page faults and sleep, in regions. */
#include "../../include/leadsamp_region.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	PAGE_BYTES = 4096,
	PAGES = 70,
};

static int rounds;

static __attribute__((noipa)) void compute(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

static __attribute__((noipa)) void touch(void)
{
	size_t size = (size_t)PAGES * PAGE_BYTES;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t at = 0; at < size; at += PAGE_BYTES)
		pages[at] = 1;
	munmap(pages, size);
}

static __attribute__((noipa)) void *serve(void *name)
{
	for (int round = 0; round < rounds; round++) {
		if (round == rounds / 2)
			prctl(PR_SET_NAME, name);
		LEADSAMP_BEGIN("request");
		compute();
		LEADSAMP_BEGIN("load");
		touch();
		LEADSAMP_END("load");
		LEADSAMP_END("request");
		usleep(2000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 20;
	if (!fork())
		_exit(serve("child") != NULL);
	pthread_t thread;
	pthread_create(&thread, NULL, serve, "worker");
	serve("first");
	pthread_join(thread, NULL);
	return wait(NULL) < 0;
}
