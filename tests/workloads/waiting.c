/*
 * A process to attach to. It starts two threads and says "ready". After a line of input, those and
 * a third take 10,000, 20,000 and 30,000 page faults, and a child 5,000. Then it says "done".
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

struct job {
	const char *name;
	size_t faults;
};

static pthread_barrier_t named, released;

/* It yields often, so that the threads take turns within a sampling period. */
NAMED void fault_in_turns(size_t faults)
{
	for (size_t taken = 0; taken < faults; taken += 100) {
		take_faults(100);
		sched_yield();
	}
}

static void *work(void *context)
{
	const struct job *job = context;
	prctl(PR_SET_NAME, job->name);
	if (job->faults < 30000) {
		pthread_barrier_wait(&named);
		pthread_barrier_wait(&released);
	}
	fault_in_turns(job->faults);
	return NULL;
}

static void say_and_wait(const char *word)
{
	puts(word);
	fflush(stdout);
	getchar();
}

int main(void)
{
	static struct job jobs[] = { { "old-1", 10000 }, { "old-2", 20000 }, { "new-3", 30000 } };
	pthread_t threads[3];
	pthread_barrier_init(&named, NULL, 3);
	pthread_barrier_init(&released, NULL, 3);
	pthread_create(&threads[0], NULL, work, &jobs[0]);
	pthread_create(&threads[1], NULL, work, &jobs[1]);
	pthread_barrier_wait(&named);
	say_and_wait("ready");
	pthread_create(&threads[2], NULL, work, &jobs[2]);
	pthread_barrier_wait(&released);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	if (!fork()) {
		prctl(PR_SET_NAME, "child");
		fault_in_turns(5000);
		_exit(0);
	}
	wait(NULL);
	say_and_wait("done");
	return 0;
}
