#include "record/markers/markers.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/utsname.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/spelling.h"
#include "ledger/transcribe/regions.h"
#include "record/events/sources.h"
#include "record/kernel/ring.h"
#include "record/markers/stub.h"
#include "symbols/disassembly.h"
#include "symbols/elf/elf_functions.h"

enum {
	FUNCTION_BYTES_MAX = 1 << 24,
	TRIAL_ROUNDS = 5,
	TRIAL_HITS = 20,
	TRIAL_PAGES = 4,
};

void markers_deinit(struct markers *markers)
{
	vector_deinit(&markers->events);
	vector_deinit(&markers->details);
	arena_deinit(&markers->arena);
}

static struct error *add_marker(struct markers *markers, struct marker marker,
				struct perf_event_attr attr)
{
	struct utsname system;
	uname(&system);
	const struct machine *machine = machine_named(system.machine);
	if (!machine)
		return error_usage("regions work on x86-64 and arm64, not on %s", system.machine);
	attr.sample_period = 1;
	marker.kind = markers->region_kind;
	ask_for_boundary(machine, &marker, &attr);
	attr.exclude_kernel = attr.exclude_hv = true;
	vector_push(&markers->events, (struct marker_event){ marker, attr });
	return NULL;
}

struct error *markers_add_stub(struct markers *markers)
{
	struct perf_event_attr attr = { PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_X,
					.bp_addr = locate_stub(&markers->arena).address +
						   STUB_WATCHED_BYTE };
#ifdef __x86_64__
	attr.bp_len = sizeof(long);
#else
	attr.bp_len = HW_BREAKPOINT_LEN_4;
#endif
	return add_marker(markers, (struct marker){ .is_stub = true }, attr);
}

/*
 * The kernel's probe of a return replaces the return address, on which C++ exceptions and Go
 * crash. So each way out of the function gets a plain probe.
 */
static struct error *add_exits(struct markers *markers, const char *name,
			       struct perf_event_attr attr, const struct found_function *function)
{
	const char *path = (const char *)(uintptr_t)attr.uprobe_path;
	size_t size = MIN(function->size, (uint64_t)FUNCTION_BYTES_MAX), returns = 0;
	AUTO_FREE uint8_t *code = xmalloc(size + 1);
	AUTO_CLOSE int fd = open_regular(path, 0);
	if (fd < 0 || !read_all_at(fd, code, size, function->offset))
		return error_from_errno(errno, "cannot read %s", path);
	AUTO_VECTOR instruction_vector instructions = { 0 };
	TRY(disassemble(function->machine, code, size, function->offset, &markers->arena,
			&instructions));
	vector_for_each(at, &instructions) {
		if (at->flow == FLOW_LOST)
			return error_failure("%s holds bytes that are no known instruction, so its "
					     "returns cannot be found; mark it with LEADSAMP_BEGIN",
					     name);
		if (at->target == function->offset && at->flow != FLOW_CALL)
			return error_usage(
				"a loop in %s goes back to its first instruction, where a "
				"probe cannot tell a call from a round; mark it with "
				"LEADSAMP_BEGIN",
				name);
		bool leaves = at->flow == FLOW_JUMP && at->target &&
			      at->target - function->offset >= function->size;
		attr.probe_offset = at->address;
		returns += at->flow == FLOW_RETURN;
		if (at->flow == FLOW_RETURN && at->address == function->offset)
			return error_usage("%s is empty, so it has nothing to measure", name);
		if (leaves || at->flow == FLOW_RETURN)
			TRY(add_marker(
				markers,
				(struct marker){ leaves ? BOUNDARY_JUMP_OUT : BOUNDARY_RETURN,
						 .name = name },
				attr));
	}
	return returns ? NULL
		       : error_usage(
				 "%s has no return of its own: it ends in a tail call, or never. "
				 "Name the function that it calls, or build with "
				 "-fno-optimize-sibling-calls",
				 name);
}

struct error *markers_add_function(struct markers *markers, const char *text,
				   struct findings *notes)
{
	const char *colon = strchr(text, ':');
	if (!colon || colon == text || !colon[1])
		return error_usage("write FILE:FUNCTION, such as ./app:parse; not '%s'", text);
	AUTO_FREE char *file = trimmed_copy(text, (size_t)(colon - text));
	AUTO_FREE char *typed = trimmed_copy(colon + 1, strlen(colon + 1));
	const char *name = arena_strdup(&markers->arena, typed);
	struct event_spec entry = { 0 };
	TRY(resolve_probe(&markers->arena,
			  arena_printf(&markers->arena, "uprobe:%s:%s", file, name), &entry));
	if (entry.unavailable)
		return error_failure("%s", entry.unavailable);
	vector_for_each(event, &markers->events)
		if (event->marker.name && !strcmp(event->marker.name, name))
			return error_usage("'%s' is given twice", name);
	struct found_function function;
	TRY(elf_find_function((const char *)(uintptr_t)entry.attr.uprobe_path, name, &function));
	if (function.has_copies)
		findings_add(notes, FINDING_INEXACT_CALLS,
			     "the compiler made copies of %s for some callers, "
			     "whose calls are not seen. Give it __attribute__((noipa)), or mark it "
			     "with LEADSAMP_BEGIN",
			     name);
	TRY(add_marker(markers, (struct marker){ BOUNDARY_ENTRY, .name = name }, entry.attr));
	return add_exits(markers, name, entry.attr, &function);
}

static void aim_at_this_process(struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_BREAKPOINT) {
		attr->bp_addr = (uintptr_t)leadsamp_marker + STUB_WATCHED_BYTE;
		return;
	}
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	if (attr->type == PERF_TYPE_TRACEPOINT) {
		attr->config = tracepoint_id(tracepoint_format(&arena, "raw_syscalls/sys_enter"));
		attr->sample_regs_user = attr->sample_regs_user ?: 1;
		return;
	}
	attr->uprobe_path = (uintptr_t) "/proc/self/exe";
	attr->probe_offset = locate_stub(&arena).offset + STUB_WATCHED_BYTE;
}

static struct error *measure(struct perf_event_attr attr, uint64_t *each_ns)
{
	aim_at_this_process(&attr);
	attr.sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER;
	const struct place own = { OWN_TASK, ANY_CPU };
	CLEANUP(ring_deinit) struct ring ring;
	if (!ring_init(&ring, &attr, own, TRIAL_PAGES)) {
		if (attr.type != PERF_TYPE_BREAKPOINT && (errno == EACCES || errno == EPERM))
			return error_failure(
				"--region and --syscalls need root; markers in the program, with "
				"--regions, do not");
		return error_from_errno(errno, "cannot set a %s for regions",
					attr.type == PERF_TYPE_BREAKPOINT ? "watchpoint" : "probe");
	}
	uint64_t least_ns = UINT64_MAX;
	for (int round = 0; round < TRIAL_ROUNDS; round++) {
		uint64_t began_ns = monotonic_ns();
		for (int hit = 0; hit < TRIAL_HITS; hit++)
			attr.type == PERF_TYPE_TRACEPOINT ? (void)getppid() : leadsamp_marker();
		least_ns = MIN(least_ns, monotonic_ns() - began_ns);
	}
	if (!ring_unread(&ring))
		return error_failure(
			"this machine accepts a watchpoint or probe, but never reports "
			"a hit, as some hypervisors do; regions cannot be measured here");
	*each_ns = MAX(*each_ns, MAX(least_ns / TRIAL_HITS, UINT64_C(1)));
	return NULL;
}

struct error *markers_measure(const struct markers *markers, uint64_t *each_ns)
{
	vector_for_each(event, &markers->events)
		if (event == markers->events.items || event->attr.type != event[-1].attr.type)
			TRY(measure(event->attr, each_ns));
	return NULL;
}
