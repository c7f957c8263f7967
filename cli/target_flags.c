#include "cli/target_flags.h"

#include "record/session/target.h"

#define FIELD(name) offsetof(struct target_options, name)

const struct flag target_flags[] = {
	{ 'p', "pid", FLAG_TEXTS, FIELD(pids), "PID,...",
	  "running processes, and what they start" },
	{ 0, "with-children", FLAG_SWITCH, FIELD(with_children), NULL,
	  "with -p, also the descendants that exist already" },
	{ 't', "tid", FLAG_TEXTS, FIELD(tids), "TID,...", "running threads, and no others" },
	{ 'a', "all-cpus", FLAG_SWITCH, FIELD(all_cpus), NULL, "everything, on every CPU" },
	{ 'C', "cpu", FLAG_TEXTS, FIELD(cpus), "CPUS", "everything on these CPUs, such as 0-3,8" },
	{ 'G', "cgroup", FLAG_TEXT, FIELD(cgroup), "CGROUP", "the tasks of this cgroup" },
	{ 'i', "no-inherit", FLAG_SWITCH, FIELD(no_inherit), NULL,
	  "leave out new threads and child processes" },
	{ 0, "per-thread", FLAG_SWITCH, FIELD(per_thread), NULL,
	  "give each thread its own counters, following new ones with ptrace; stat shows each" },
	{ 'D', "delay", FLAG_DELAY, FIELD(delay_ns), "DURATION",
	  "wait before counting; with -1, until --control says enable" },
	{ 0, "control", FLAG_TEXT, FIELD(control), "fifo:CTL[,ACK]",
	  "take the commands enable, disable, snapshot, stop and ping; or fd:CTL[,ACK]" },
	{ 0, "timeout", FLAG_DURATION, FIELD(timeout_ns), "DURATION",
	  "stop this long after the start, or the delay; a command gets SIGTERM" },
	{ 0, "ready-fd", FLAG_TEXT, FIELD(ready_fd), "N",
	  "write a newline to this descriptor once counting has begun" },
	{ 0 },
};
