/*
 * The first thread calls probed() 1,000 times, two more threads 2,000 and 3,000 times, and a child
 * 4,000 times. Each call writes `watched` twice.
 */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

struct job {
	const char *name;
	int calls;
};

static volatile int watched;

NAMED void probed(void)
{
	watched = 1;
	watched = 2;
}

static void *work(void *context)
{
	const struct job *job = context;
	prctl(PR_SET_NAME, job->name);
	for (int call = 0; call < job->calls; call++)
		probed();
	return NULL;
}

int main(void)
{
	static struct job jobs[] = {
		{ "first", 1000 }, { "second", 2000 }, { "third", 3000 }, { "child", 4000 }
	};
	pthread_t second, third;
	if (pthread_create(&second, NULL, work, &jobs[1]) ||
	    pthread_create(&third, NULL, work, &jobs[2]))
		return 1;
	pid_t child = fork();
	work(&jobs[child ? 0 : 3]);
	if (!child)
		_exit(0);
	return wait(NULL) != child || pthread_join(second, NULL) || pthread_join(third, NULL);
}
