/* A thousand threads that sleep, compute, and contend for a few locks. The argument is rounds. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	THREADS = 1000,
	LOCKS = 8,
};

static pthread_mutex_t locks[LOCKS];
static long rounds;

static __attribute__((noinline)) void descend(long depth)
{
	if (depth)
		descend(depth - 1);
	for (volatile int i = 0; i < 300; i++)
		continue;
}

static void *work(void *argument)
{
	long number = (long)argument;
	for (long round = 0; round < rounds; round++) {
		usleep((useconds_t)(20000 + 10 * number));
		pthread_mutex_lock(&locks[(number + round) % LOCKS]);
		descend(round % 20);
		if (round % 16 == number % 16)
			usleep(100);
		pthread_mutex_unlock(&locks[(number + round) % LOCKS]);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[THREADS];
	rounds = argc > 1 ? atol(argv[1]) : 1;
	for (long i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)i))
			return 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
