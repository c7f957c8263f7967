/*
 * bare_ticks PID STEP_NS LENGTH_NS: the least that a tool could do for a row. It reads two counters
 * of a process on an absolute timer, and prints the time of each read when all is over.
 */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const uint64_t second_ns = 1000000000;

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * second_ns + (uint64_t)now.tv_nsec;
}

static int open_counter(uint64_t config, long pid, int leader)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.read_format = PERF_FORMAT_GROUP,
		.exclude_kernel = 1,
	};
	return (int)syscall(SYS_perf_event_open, &attr, pid, -1, leader, 0);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	long pid = strtol(argv[1], NULL, 10);
	uint64_t step_ns = strtoull(argv[2], NULL, 10), length_ns = strtoull(argv[3], NULL, 10);
	int leader = open_counter(PERF_COUNT_SW_TASK_CLOCK, pid, -1);
	if (leader < 0 || open_counter(PERF_COUNT_SW_PAGE_FAULTS, pid, leader) < 0)
		return 1;
	prctl(PR_SET_TIMERSLACK, 1);
	uint64_t *times = calloc(length_ns / step_ns + 1, sizeof(*times)), values[3];
	size_t count = 0;
	for (uint64_t start_ns = now_ns(), due_ns = step_ns; due_ns < length_ns; count++) {
		uint64_t wake_ns = start_ns + due_ns;
		struct timespec wake = { (time_t)(wake_ns / second_ns),
					 (long)(wake_ns % second_ns) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
		if (read(leader, values, sizeof(values)) < 0)
			abort();
		times[count] = now_ns() - start_ns;
		due_ns = (times[count] / step_ns + 1) * step_ns;
	}
	for (size_t i = 0; i < count; i++)
		printf("%" PRIu64 "\n", times[i]);
	free(times);
	return 0;
}
