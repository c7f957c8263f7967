/* Each of 500 short threads frees many small blocks, and keeps one larger one. */
#include <pthread.h>
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) static void keep_one(void)
{
	kept = malloc(10000);
}

static void *run(void *unused)
{
	for (int i = 0; i < 100; i++) {
		void *volatile block = malloc(1000);
		free(block);
	}
	keep_one();
	return unused;
}

int main(void)
{
	for (int i = 0; i < 500; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}
