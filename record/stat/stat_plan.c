#include "record/stat/stat_plan.h"

#include "base/units.h"
#include "record/events/sources.h"

/* Each pair is a group, so that its ratio holds under multiplexing, and fits any CPU. */
static const char usual_events[] = "context-switches,cpu-migrations,page-faults,"
				   "{cycles,instructions},{branches,branch-misses}";
static const char detailed_events[] =
	"{L1-dcache-loads,L1-dcache-load-misses},{LLC-loads,LLC-load-misses}";

enum {
	JOINED_EVENTS_MAX = GROUP_EVENTS_MAX - 1,
};

/* A row by work is one sample, so it holds one group, in which only the first event overflows. */
static struct error *join_for_work(struct event_list *list, const char *work)
{
	if (list->events.count > JOINED_EVENTS_MAX)
		return error_usage("-E reads all events as one group, of at most %d; count fewer",
				   JOINED_EVENTS_MAX);
	struct event_spec *first = list->events.items;
	vector_for_each(event, &list->events) {
		event->leader = 0;
		event->samples = event == first;
	}
	TRY(error_prefix(parse_period(work, first), "-E: "));
	if (is_clock(first) && first->attr.sample_period < INTERVAL_MIN_NS)
		return error_usage("-E: %s of %s is below the limit of %s; name the event to go by "
				   "first, as in -e page-faults,task-clock",
				   format_duration(first->attr.sample_period).text, first->name,
				   format_duration(INTERVAL_MIN_NS).text);
	return NULL;
}

static struct error *try_events(struct plan *plan, const struct stat_options *options)
{
	if (!options->work)
		return plan_try(plan);
	TRY(join_for_work(&plan->list, options->work));
	TRY(error_prefix(plan_try(plan), "-E reads all events as one group: "));
	const struct event_spec *first = plan->list.events.items;
	return first->unavailable
		       ? error_failure("cannot count %s: %s", first->name, first->unavailable)
		       : NULL;
}

static bool is_plain_software(const struct event_spec *event)
{
	return !event->unavailable &&
	       (event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == PERF_TYPE_TRACEPOINT);
}

/*
 * A leader that cannot count gives way to the next of its group. Software events that stand alone
 * side by side are joined: one read then takes them at one instant, and interrupts their CPU once.
 */
static void regroup(struct event_list *list)
{
	struct event_spec *events = list->events.items;
	uint32_t run = UINT32_MAX;
	for (uint32_t leader = 0, end; leader < list->events.count; leader = end) {
		end = event_list_group_end(list, leader);
		if (events[leader].unavailable) {
			for (uint32_t index = leader + 1; index < end; index++)
				events[index].leader = leader + 1;
			end = leader + 1;
		}
		if (end - leader > 1 || !is_plain_software(&events[leader]))
			run = UINT32_MAX;
		else if (run == UINT32_MAX || leader - run == JOINED_EVENTS_MAX)
			run = leader;
		else
			events[leader].leader = run;
	}
}

static struct error *choose_events(struct plan *plan, const struct stat_options *options)
{
	struct event_list *list = &plan->list;
	TRY(event_list_parse_flags(list, &options->events));
	if (options->sets.lists.count || options->sets.files.count || options->metrics.count)
		TRY(plan_add_metric_sets(plan, &options->sets));
	if (list->events.count) {
		TRY(try_events(plan, options));
		if (!options->detailed)
			return NULL;
	} else {
		bool whole_cpus = plan->target->kind == TARGET_CPUS;
		TRY(event_list_parse(list, whole_cpus ? "cpu-clock" : "task-clock"));
		TRY(event_list_parse(list, usual_events));
	}
	if (options->detailed)
		TRY(event_list_parse(list, detailed_events));
	plan->defaults = true;
	return try_events(plan, options);
}

static struct error *refuse_if_none_counts(const struct event_list *list)
{
	vector_for_each(event, &list->events)
		if (!event->unavailable)
			return NULL;
	return error_failure("cannot count %s: %s. 'leadsamp list' shows what can count here",
			     list->events.items->name, list->events.items->unavailable);
}

struct error *plan_stat(struct plan *plan, const struct stat_options *options)
{
	plan->per_thread = plan->no_buffering = options->work;
	plan->totals_by_cpu = options->per_cpu;
	plan->off_cpu = options->off_cpu;
	TRY(choose_events(plan, options));
	if (plan_add_task_clock(plan))
		TRY(plan_try(plan));
	/* Scripts that parse perf's columns look for <not supported> themselves. */
	if (!options->separator)
		TRY(refuse_if_none_counts(&plan->list));
	if (!options->work)
		regroup(&plan->list);
	plan_settle(plan);
	if (options->work && plan->core_kinds.count && plan_group_has_hardware(plan, 0))
		plan_notice(plan,
			    "each kind of core counts a thread's work apart, so a row may leave "
			    "out work done meanwhile on another; keep to one kind with taskset");
	if (options->per_cpu && plan->attach_mode == ATTACH_PER_THREAD)
		return error_usage("--per-cpu cannot be had with --per-thread, whose "
				   "counters follow a thread from CPU to CPU; leave one out");
	return NULL;
}
