/* Waits for locks whose holders are known. It prints the id of each thread, as JSON. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	long before[4];
	pthread_mutex_t lock;
} table = { { 1 }, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
static sem_t ready;
static pthread_barrier_t held;
static long amount;

/* In a container, /proc is the only one to know the id that the recorder sees. */
static void say(const char *name)
{
	char link[64] = "";
	if (readlink("/proc/thread-self", link, sizeof(link) - 1) < 0)
		abort();
	printf("{\"name\":\"%s\",\"tid\":%s}\n", name, strrchr(link, '/') + 1);
	fflush(stdout);
}

struct job {
	const char *name;
	pthread_mutex_t *mutex;
	pthread_t thread;
};

NAMED void *hold(void *argument)
{
	const struct job *job = argument;
	say(job->name);
	pthread_mutex_lock(job->mutex);
	pthread_barrier_wait(&held);
	usleep(150000);
	pthread_mutex_unlock(job->mutex);
	usleep(100000);
	return NULL;
}

NAMED void *take(void *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
	return NULL;
}

NAMED void *await_post(void *unused)
{
	sem_wait(&ready);
	return unused;
}

static void wait_for_each_kind(void)
{
	pthread_mutex_t *on_heap = calloc(1, sizeof(*on_heap));
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(on_heap, &attributes);
	printf("{\"name\":\"address\",\"text\":\"%p\"}\n", (void *)on_heap);
	struct job jobs[] = { { "first", &first_lock },
			      { "table", &table.lock },
			      { "heap", on_heap } };
	pthread_t other;
	pthread_barrier_init(&held, NULL, 4);
	for (int i = 0; i < 3; i++)
		pthread_create(&jobs[i].thread, NULL, hold, &jobs[i]);
	pthread_barrier_wait(&held);
	for (int i = 0; i < 3; i++)
		pthread_create(&other, NULL, take, jobs[i].mutex);
	pthread_create(&other, NULL, await_post, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(jobs[i].thread, NULL);
	sem_post(&ready);
	pthread_join(other, NULL);
	pid_t child = fork();
	if (!child) {
		say("child");
		usleep(100000);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	if (argc != 3 || sem_init(&ready, 0, 0))
		return 2;
	amount = atol(argv[2]);
	say("main");
	if (!strcmp(argv[1], "kinds"))
		wait_for_each_kind();
	return 0;
}
