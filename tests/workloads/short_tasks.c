/*
 * short_tasks threads|processes COUNT FIRST_US SECOND_US [LAST_MS]
 * Tasks, one after another, use that much CPU time in first() and then in second().
 * Then one more uses LAST_MS in last().
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

static uint64_t first_us, second_us, last_ms;

INLINED void spin_for_us(uint64_t us)
{
	for (uint64_t end = thread_cpu_ns() + us * 1000; thread_cpu_ns() < end;)
		spin(30000);
}

NAMED void first(void)
{
	spin_for_us(first_us);
}

NAMED void second(void)
{
	spin_for_us(second_us);
}

NAMED void *last(void *unused)
{
	spin_for_ms(last_ms);
	return unused;
}

static void *job(void *unused)
{
	first();
	second();
	return unused;
}

static void run(const char *kind, void *(*work)(void *))
{
	pthread_t thread;
	if (!strcmp(kind, "threads")) {
		pthread_create(&thread, NULL, work, NULL);
		pthread_join(thread, NULL);
	} else if (fork()) {
		wait(NULL);
	} else {
		work(NULL);
		_exit(0);
	}
}

int main(int count, char **arguments)
{
	first_us = strtoull(arguments[3], NULL, 10);
	second_us = strtoull(arguments[4], NULL, 10);
	last_ms = count > 5 ? strtoull(arguments[5], NULL, 10) : 0;
	for (long left = strtol(arguments[2], NULL, 10); left > 0; left--)
		run(arguments[1], job);
	run(arguments[1], last);
	return 0;
}
