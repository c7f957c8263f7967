/* Prints its pid and, a while after the first SIGTERM or SIGRTMIN, how many of them came. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number)
{
	(void)number;
	signals++;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[argc - 1], "own-group"))
		setpgid(0, 0);
	signal(SIGRTMIN, count);
	signal(SIGTERM, count);
	if (printf("%d\n", getpid()) < 0 || fflush(stdout))
		return 1;
	while (!signals)
		usleep(1000);
	/* Time for a second one to be passed on. */
	for (int i = 0; i < 200; i++)
		usleep(1000);
	return printf("%d\n", signals) < 0;
}
