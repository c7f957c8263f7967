/* One thread for each argument, which is its name. Thread N works in place_N, to be renamed. */
#include "workload.h"

#include <pthread.h>
#include <sys/prctl.h>

enum {
	FAULTS = 500,
};

#define PLACES(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9)
#define DEFINE(number)                                                                             \
	NAMED void *place_##number(void *name)                                                     \
	{                                                                                          \
		prctl(PR_SET_NAME, name);                                                          \
		take_faults(FAULTS);                                                               \
		return NULL;                                                                       \
	}
#define LIST(number) place_##number,

PLACES(DEFINE)

int main(int argc, char **argv)
{
	void *(*const places[])(void *) = { PLACES(LIST) };
	if ((size_t)argc - 1 > sizeof(places) / sizeof(*places))
		return EXIT_FAILURE;
	for (int i = 1; i < argc; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, places[i - 1], argv[i]) ||
		    pthread_join(thread, NULL))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
