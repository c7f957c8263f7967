/*
 * The probes that this process has defined in tracefs. Unlike those of the uprobe PMU, they can be
 * inherited and can fetch arguments. The kernel takes a probe out of the code, and lowers its
 * semaphore, when its last event is closed. Its definition would stay, so a process of our own
 * waits to remove that if we are killed.
 */
#pragma once

#include "record/events/user_probe.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Each recorder defines its probes in a group of tracefs whose name begins so. */
#define PROBE_GROUP_PREFIX "leadsamp_"

/* All zeros has none. */
struct probe_registry {
	unsigned count;
	char group[48];
	int definitions_fd, janitor_fd;
	pid_t janitor;
};

/* After all events of its probes are closed. */
void probe_registry_deinit(struct probe_registry *registry);
/* Sets the type and the config. The error's `os_error` is EACCES where root is needed. */
struct error *probe_registry_define(struct probe_registry *registry, const struct user_probe *probe,
				    struct perf_event_attr *attr) MUST_USE;
