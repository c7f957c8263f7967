#include "record/markers/markers.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/utsname.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "ledger/transcribe/regions.h"
#include "record/events/sources.h"
#include "record/kernel/ring.h"
#include "record/markers/stub.h"

enum {
	TRIAL_ROUNDS = 5,
	TRIAL_HITS = 20,
	TRIAL_PAGES = 4,
};

void markers_deinit(struct markers *markers)
{
	vector_deinit(&markers->events);
	vector_deinit(&markers->details);
	map_deinit(&markers->stubs.files);
	vector_deinit(&markers->stubs.addresses);
	arena_deinit(&markers->arena);
}

struct perf_event_attr breakpoint_attributes(uint64_t address)
{
	struct perf_event_attr attr = { PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_X,
					.bp_addr = address };
#ifdef __x86_64__
	attr.bp_len = sizeof(long);
#else
	attr.bp_len = HW_BREAKPOINT_LEN_4;
#endif
	return attr;
}

struct error *markers_add(struct markers *markers, struct marker marker,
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
	vector_push(&markers->events, (struct marker_event){ marker, attr, .is_in_program = true });
	return NULL;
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
				"a probe or a tracepoint needs root; markers in the program, with "
				"--regions, do not");
		return error_from_errno(errno, "cannot set a %s for regions",
					attr.type == PERF_TYPE_BREAKPOINT ? "breakpoint" : "probe");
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
			"this machine accepts a breakpoint or probe, but never reports "
			"a hit, as some hypervisors do; regions cannot be measured here");
	*each_ns = MAX(*each_ns, MAX(least_ns / TRIAL_HITS, UINT64_C(1)));
	return NULL;
}

struct error *markers_measure(const struct markers *markers, uint64_t *each_ns)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	vector_for_each(event, &markers->events) {
		if (event != markers->events.items && event->attr.type == event[-1].attr.type &&
		    event->is_in_program == event[-1].is_in_program)
			continue;
		struct perf_event_attr attr = event->attr;
		/* The PMU of uprobes needs no definition for a trial. */
		if (event->is_in_program && attr.type == PERF_TYPE_TRACEPOINT) {
			attr.type = (uint32_t)strtoul(pmu_read(&arena, "uprobe", "type") ?: "-1",
						      NULL, 10);
			attr.config = 0;
		}
		TRY(measure(attr, each_ns));
	}
	return NULL;
}
