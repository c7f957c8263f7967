/* ping_pong N: two processes on one CPU pass a byte to and fro N times. */
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	cpu_set_t only;
	CPU_ZERO(&only);
	CPU_SET(sched_getcpu(), &only);
	int there[2], back[2];
	if (sched_setaffinity(0, sizeof(only), &only) || pipe(there) || pipe(back))
		return 1;
	pid_t child = fork();
	char byte = 0;
	for (long left = strtol(argv[argc - 1], NULL, 10); left > 0; left--)
		if (write(child ? there[1] : back[1], &byte, 1) != 1 ||
		    read(child ? back[0] : there[0], &byte, 1) != 1)
			return 1;
	return child && wait(NULL) < 0;
}
