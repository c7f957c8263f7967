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

NAMED void rest(void)
{
	usleep(600);
	__asm__ volatile("");
}

NAMED void blink(void)
{
	usleep(100);
	__asm__ volatile("");
}

static uint64_t timed(void (*function)(void))
{
	struct timespec from, to;
	clock_gettime(CLOCK_MONOTONIC, &from);
	function();
	clock_gettime(CLOCK_MONOTONIC, &to);
	return (uint64_t)((to.tv_sec - from.tv_sec) * 1000000000 + to.tv_nsec - from.tv_nsec);
}

/* The longer sleeps are far likelier to be read, and the shorter ones take about as much time. */
static void sleep_briefly(void)
{
	uint64_t rest_ns = 0, blink_ns = 0;
	for (long i = 0; i < amount; i++) {
		rest_ns += timed(rest);
		for (int k = 0; k < 4; k++)
			blink_ns += timed(blink);
	}
	printf("{\"name\":\"slept\",\"rest\":%lu,\"blink\":%lu}\n", rest_ns, blink_ns);
}

NAMED void *hold_briefly(void *name)
{
	say(name);
	for (long i = 0; i < amount; i++) {
		pthread_mutex_lock(&first_lock);
		usleep(300);
		pthread_mutex_unlock(&first_lock);
		usleep(100);
	}
	return NULL;
}

/* The parent of a vfork sleeps as it would for a disk, and does so on any file system. */
NAMED void lend_memory(void)
{
	if (vfork()) /* NOLINT */
		return;
	usleep(60000); /* NOLINT */
	_exit(0);
}

NAMED void *keep_switching(void *unused)
{
	for (;;)
		usleep(1);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3 || sem_init(&ready, 0, 0))
		return 2;
	amount = atol(argv[2]);
	say("main");
	if (!strcmp(argv[1], "kinds"))
		wait_for_each_kind();
	if (!strcmp(argv[1], "brief"))
		sleep_briefly();
	pthread_t other;
	if (!strcmp(argv[1], "convoy")) {
		pthread_create(&other, NULL, hold_briefly, "one");
		hold_briefly("two");
		pthread_join(other, NULL);
	}
	if (!strcmp(argv[1], "kernel")) {
		for (long i = 0; i < amount; i++)
			pthread_create(&other, NULL, keep_switching, NULL);
		for (int i = 0; i < 5; i++)
			lend_memory();
	}
	return 0;
}
