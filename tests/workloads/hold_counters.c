/*
 * hold_counters cpu|task FREE COMMAND...: runs the command with all but FREE hardware counters
 * pinned, as the NMI watchdog pins one: those of CPU 0, or those of the command's own tasks.
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	COUNTERS_MAX = 64,
};

/* A pinned event that got no counter reads as the end of a file. */
static int pin(uint64_t event, int on_cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .config = event, .pinned = 1, .inherit = !on_cpu
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, on_cpu ? -1 : 0, on_cpu ? 0 : -1, -1, 0);
	uint64_t count;
	if (read(fd, &count, sizeof(count)) > 0)
		return fd;
	close(fd);
	return -1;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	int fds[COUNTERS_MAX], held = 0, on_cpu = !strcmp(argv[1], "cpu");
	/* Cycles can use every counter, also the one that can count nothing else. */
	while (held < COUNTERS_MAX && (fds[held] = pin(PERF_COUNT_HW_CPU_CYCLES, on_cpu)) >= 0)
		held++;
	for (long left = strtol(argv[2], NULL, 10); left > 0 && held; left--)
		close(fds[--held]);
	execvp(argv[3], argv + 3);
	return 127;
}
