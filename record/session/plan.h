/* Which events can count for a target here, and in which way they will be opened. */
#pragma once

#include "format/records.h"
#include "ledger/account/findings.h"
#include "ledger/transcribe/counters.h"
#include "record/events/event_list.h"
#include "record/events/probe_registry.h"
#include "record/events/sysfs.h"
#include "record/heap/offer.h"
#include "record/kernel/features.h"
#include "record/kernel/stops.h"
#include "record/markers/markers.h"
#include "record/session/target.h"

enum purpose {
	PURPOSE_PROFILE, /* samples with addresses, and the maps and tasks to name them */
	PURPOSE_READOUTS, /* samples for their counter values alone */
	PURPOSE_TOTALS, /* no samples: counters are read */
};

enum attach_mode {
	ATTACH_INHERITED, /* the kernel copies the groups into each new task */
	ATTACH_PER_THREAD, /* each thread has its own, on any CPU; ptrace finds the new ones */
	ATTACH_PER_CPU,
};

struct plan {
	/* Set by the caller, between plan_init() and plan_try(). */
	struct event_list list;
	bool defaults; /* nobody asked for these events, so a group may shrink */
	enum call_graph call_graph;
	const struct machine *machine; /* with call graphs, if its stacks can be unwound */
	uint32_t stack_bytes; /* that each sample copies then; but see fit_stack_copy() */
	uint64_t ring_pages; /* 0 for the default */
	bool per_thread, no_switch_cut, no_buffering, off_cpu;
	bool runtimes; /* each runtime is asked for its own frames and names */
	enum stop_by stop_by; /* how the threads of an interpreter are stopped for that */
	struct markers markers; /* the events must then be one group */
	bool is_live; /* someone waits for each sample */
	uint64_t rotate_every_ns; /* for the sink; or 0 */
	bool takes_snapshots; /* the sink is asked for a cut at SIGUSR2 and at the command */
	bool keeps_last; /* the sink needs the totals wherever its stretch may begin */
	bool splits_waits; /* into pieces of a round each, so that none is late */
	size_t workers; /* 0 for as many as the load needs */
	bool totals_by_cpu; /* PURPOSE_TOTALS: a task's counts are wanted for each CPU */

	const struct target *target;
	enum purpose purpose;
	struct features features;
	core_kinds core_kinds;
	struct probe_registry probes;
	struct heap_offer heap;

	/* Set by plan_settle(). */
	enum attach_mode attach_mode;
	bool group_reads; /* samples hold counter values; if not, each weighs its period */
	bool exit_records;
	uint64_t switch_id, waking_id; /* the tracepoints for `off_cpu`; 0 if not to be had */
	struct waking_offsets waking;
	bool data_addresses; /* set by plan_data_addresses(), as is the next */
	uint64_t remap_id; /* the tracepoint of mremap, or 0 */
	struct description description; /* its events are numbered as in `list` */
	struct findings notes; /* for the recording */
	string_vector notices; /* for the user, before the start */
	uint64_t overloads; /* the rounds in which the sink had no room for samples */
};

/* `target` must outlive the plan. plan_deinit() is safe after an error too. */
struct error *plan_init(struct plan *plan, const struct target *target, enum purpose purpose)
	MUST_USE;
void plan_deinit(struct plan *plan);

/*
 * Opens each group once, and marks the events that cannot count. It may be called again with
 * another list. A group whose leader cannot count is an error where it was to sample.
 */
struct error *plan_try(struct plan *plan) MUST_USE;
/* On a hybrid CPU, the same code means another event on another kind of core. */
void plan_tie_native_events(struct plan *plan);
/* Takes the events that cannot count out of the list. */
void plan_drop_unavailable(struct plan *plan);
/* For `off_cpu`: adds task-clock if the list lacks it. True if it did, and then try again. */
bool plan_add_task_clock(struct plan *plan);
/* Chooses the attach mode, and describes the run. */
void plan_settle(struct plan *plan);

void plan_notice(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
bool plan_group_has_hardware(const struct plan *plan, uint32_t leader);
/* Whether the list holds every CPU that is measured. NULL holds them all. */
bool plan_covers_target(const struct plan *plan, const char *cpus);
/* NULL unless the CPU is hybrid. */
const struct core_kind *plan_kind_of_cpu(const struct plan *plan, int32_t cpu);
/* The CPUs to which one of the group's events is tied, or NULL. */
const char *plan_group_cpus(const struct plan *plan, uint32_t leader);

/* Whether a task's groups are opened once for all CPUs, and not once for each. */
static inline bool plan_follows_tasks(const struct plan *plan)
{
	return plan->attach_mode == ATTACH_PER_THREAD ||
	       (plan->attach_mode == ATTACH_INHERITED && plan->purpose == PURPOSE_TOTALS &&
		!plan->totals_by_cpu);
}

static inline bool plan_uses_ptrace(const struct plan *plan)
{
	return plan->attach_mode == ATTACH_PER_THREAD &&
	       (target_has_heirs(plan->target) || plan->stop_by);
}
