/* The events that tell where regions begin and end: breakpoints, probes or tracepoints. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "ledger/account/findings.h"
#include "ledger/transcribe/counters.h"
#include "ledger/transcribe/syscalls.h"

struct marker_event {
	struct marker marker;
	struct perf_event_attr attr; /* its type, its address and its registers */
	const char *filter; /* the kernel's, for a tracepoint; or NULL */
	bool takes_stack; /* if the recording has call graphs */
	bool is_in_program;
};

/* All zeros is none. */
struct markers {
	VECTOR(struct marker_event) events;
	struct syscall_plan *syscalls; /* or NULL */
	VECTOR(struct marker_event)
	details; /* of system calls; they are a group that is not read */
	struct watched_stubs stubs;
	uint32_t region_kind; /* its place among the description's kinds of call */
	struct arena arena;
};

void markers_deinit(struct markers *markers);

/* On the instruction at that address. */
struct perf_event_attr breakpoint_attributes(uint64_t address);

/* A marker of a region in the program's own code. `attr` has its type and its place. */
struct error *markers_add(struct markers *markers, struct marker marker,
			  struct perf_event_attr attr) MUST_USE;
/* Tries each kind on this process, and gives the time that the slower adds to a thread. */
struct error *markers_measure(const struct markers *markers, uint64_t *each_ns) MUST_USE;
