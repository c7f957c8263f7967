/* The attributes of everything that a plan opens. All start disabled, or follow their leader. */
#pragma once

#include "format/kernel_record.h"
#include "record/session/plan.h"

/* What every record carries, so that its id and time are found before its event is known. */
#define COMMON_SAMPLE_FIELDS                                                                       \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

uint64_t group_read_format(const struct plan *plan);

/* As find_core_kinds(), having asked the kernel how generic events are to name each of them. */
void probe_core_kinds(struct arena *arena, core_kinds *kinds);
/* `kind` is the kind of core that a hybrid CPU's group is for, or NULL. */
struct perf_event_attr attributes_on_kind(const struct event_spec *event,
					  const struct core_kind *kind);
struct perf_event_attr counting_attributes(const struct plan *plan, uint32_t index,
					   const struct core_kind *kind);
/* The same, with samples if the event takes any. */
struct perf_event_attr event_attributes(const struct plan *plan, uint32_t index,
					const struct core_kind *kind);
/* The last member of an inherited group, which writes the group's values when a task exits. */
struct perf_event_attr exits_attributes(const struct plan *plan);
/* The last member of a CPU's group, which writes the group's values at each task switch. */
struct perf_event_attr switches_attributes(const struct plan *plan);

static inline bool cuts_at_switches(const struct plan *plan)
{
	return plan->attach_mode == ATTACH_PER_CPU && plan->purpose == PURPOSE_PROFILE &&
	       !plan->no_switch_cut;
}

struct perf_event_attr marker_attributes(const struct plan *plan,
					 const struct marker_event *marker);
struct perf_event_attr heap_stack_attributes(const struct plan *plan);
struct perf_event_attr side_band_attributes(const struct plan *plan);
/* For waits: task switches, the stack at each, and the wake-ups of a whole CPU. */
struct perf_event_attr wait_attributes(const struct plan *plan);
struct perf_event_attr wait_stack_attributes(const struct plan *plan);
struct perf_event_attr waking_attributes(const struct plan *plan);
/* Runs whenever its task does: the time that a group should have counted. */
struct perf_event_attr reference_attributes(const struct plan *plan);
/* Owns a ring, and wakes its reader after this many bytes. */
struct perf_event_attr ring_owner_attributes(uint64_t wake_bytes);

/* Whether it counts, among other things, each stop of a traced thread. */
bool happens_at_switches(const struct event_spec *event);
/* No record in a ring of samples is longer, but for its copy of the stack. */
uint64_t sample_bytes_max(const struct plan *plan);
/* With -g, a small ring gets shorter copies of the stack, so that it loses no samples. */
void fit_stack_copy(const struct plan *plan, uint64_t ring_bytes, struct perf_event_attr *attr);

/* How to decode the records of an event that was opened with attributes from here. */
struct kernel_layout layout_as_opened(const struct perf_event_attr *attr);
