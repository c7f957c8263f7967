/* From what follows -e to the attributes that perf_event_open takes. Nothing is opened here. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <linux/perf_event.h>

struct event_spec {
	const char *name; /* as output shows it; unique in the list */
	const char *typed; /* as it stood in -e */
	const char *spelling; /* EVENT/TERMS/MODIFIERS, with no period and no S */
	const char *unit; /* "ns" for clocks, else from sysfs or "" */
	double scale;
	/* Set: type, the configs, bp_type, exclude_*, precise_ip, and the period or frequency. */
	struct perf_event_attr attr;
	uint32_t leader; /* its own index for a leader. A group's events stand together */
	bool samples; /* on its own overflow: a leader, or a member of a group without :S */
	bool reads_only_by_leader; /* its group was written with :S */
	bool period_given; /* by a term, -c or -F */
	bool period_lengthened; /* the default was, for a low limit on the rate of samples */
	bool needs_tick, may_head; /* see mark_tick_needs() */
	bool from_metric_set; /* its name= then says what it counts */
	bool scope_given; /* :u or :k was typed */
	bool hardware; /* needs a counter of a PMU, so it can be multiplexed */
	bool native; /* on a hybrid CPU, its code is that of one kind of core */
	bool kernel_side; /* happens only in the kernel, so it counts nothing in user mode */
	bool may_be_absent; /* the CPU would then count 0, and say nothing */
	uint64_t vendor_period; /* the one that the CPU's maker advises, or 0 */
	bool per_package; /* an uncore or energy event, which no task owns */
	bool is_wait; /* no counter: it is worked out from task switches */
	bool is_of_heap; /* no counter either */
	struct user_probe *probe; /* or NULL. Its `config` is 0 until it is defined in tracefs */
	const char *format; /* of a tracepoint, as tracefs has it; else NULL */
	const char *filter; /* the kernel's, for a tracepoint; or NULL */
	const char *cpus; /* those on which its PMU counts, such as 0-3; NULL for all */
	const char *unavailable; /* why it cannot count here, or NULL */
};

static inline bool is_clock(const struct event_spec *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* One of the kernel's own names for a hardware event, which each CPU's driver translates. */
static inline bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* In the texts of -e and of --region, this stands ahead of each --field. */
#define FIELD_FOLLOWS "="

/* All zeros is an empty list. */
struct event_list {
	VECTOR(struct event_spec) events;
	struct arena arena;
	bool samples_sparingly; /* the default periods are longer, as each sample is dear */
};

void event_list_deinit(struct event_list *list);

/* Adds the groups of one -e. A period is set only where a term gives one. */
struct error *event_list_parse(struct event_list *list, const char *text) MUST_USE;

/* The same for each of `texts`. After a "" comes a --filter, and after a "=" a --field. */
struct error *event_list_parse_flags(struct event_list *list, const string_vector *texts) MUST_USE;

/* Whether `word` could follow -e, as the rest of a group could that the shell has expanded. */
bool is_event_name(const char *word);

/* One past the last event of the group that `leader` leads. */
uint32_t event_list_group_end(const struct event_list *list, uint32_t leader);

/* Intel's counter of slots must head its group, though it cannot sample. Its shares need it. */
bool is_slots(const char *spelling);
bool is_share_of_slots(const char *spelling);
/* The event that is opened as the group's `nth`, from 0: its head first, and the rest in order. */
uint32_t event_list_opened(const struct event_list *list, uint32_t leader, uint32_t nth);

/*
 * Gives each event that samples, and has no term of its own, a period: for leaders that of -c or
 * -F as typed (NULL if absent), else the default. A clock's frequency becomes a period.
 */
struct error *event_list_set_periods(struct event_list *list, const char *count,
				     const char *frequency) MUST_USE;
