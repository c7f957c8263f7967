/* Markers that are tracepoints: those of system calls, and a pair that bounds a region. */
#pragma once

#include "record/markers/markers.h"

struct syscall_request {
	const char *names; /* as typed; "" for all */
	bool sees_all_threads; /* of each process that is measured */
	bool starts_at_exec, stdout_is_taken;
};

struct error *markers_add_syscalls(struct markers *markers, struct description *description,
				   struct syscall_request request) MUST_USE;

/* Whether it has the form SYSTEM:BEGIN,END, where END may have a subsystem of its own. */
bool is_tracepoint_pair(const char *text);
struct error *markers_add_tracepoint_pair(struct markers *markers, struct description *description,
					  const char *text) MUST_USE;
