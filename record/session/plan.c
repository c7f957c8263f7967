#include "record/session/plan.h"

#include <linux/hw_breakpoint.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "base/spelling.h"
#include "format/schema.h"
#include "ledger/heap/heap.h"
#include "ledger/transcribe/waits.h"
#include "record/events/sources.h"
#include "record/session/attributes.h"
#include "record/session/heap_plan.h"

struct error *plan_init(struct plan *plan, const struct target *target, enum purpose purpose)
{
	*plan = (struct plan){ .target = target, .purpose = purpose };
	description_init(&plan->description);
	probe_core_kinds(&plan->description.arena, &plan->core_kinds);
	return probe_features(&plan->features);
}

void plan_deinit(struct plan *plan)
{
	event_list_deinit(&plan->list);
	markers_deinit(&plan->markers);
	probe_registry_deinit(&plan->probes);
	heap_offer_deinit(&plan->heap);
	vector_deinit(&plan->core_kinds);
	description_deinit(&plan->description);
	findings_deinit(&plan->notes);
	vector_deinit(&plan->notices);
}

void plan_notice(struct plan *plan, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	/* A list may be tried more than once. */
	vector_for_each(notice, &plan->notices)
		if (!strcmp(*notice, text))
			return;
	vector_push(&plan->notices, arena_strdup(&plan->description.arena, text));
}

bool plan_group_has_hardware(const struct plan *plan, uint32_t leader)
{
	const struct event_spec *events = plan->list.events.items;
	for (uint32_t i = leader; i < event_list_group_end(&plan->list, leader); i++)
		if (events[i].hardware && !events[i].unavailable)
			return true;
	return false;
}

const struct core_kind *plan_kind_of_cpu(const struct plan *plan, int32_t cpu)
{
	vector_for_each(kind, &plan->core_kinds)
		if (cpu_list_holds(kind->cpus, cpu))
			return kind;
	return NULL;
}

const char *plan_group_cpus(const struct plan *plan, uint32_t leader)
{
	const struct event_spec *events = plan->list.events.items;
	for (uint32_t i = leader; i < event_list_group_end(&plan->list, leader); i++)
		if (events[i].cpus && !events[i].unavailable)
			return events[i].cpus;
	return NULL;
}

void plan_drop_unavailable(struct plan *plan)
{
	uint32_t kept = 0, old_leader = UINT32_MAX, new_leader = 0;
	vector_for_each(event, &plan->list.events) {
		if (event->unavailable)
			continue;
		if (event->leader != old_leader)
			new_leader = kept;
		old_leader = event->leader;
		event->leader = new_leader;
		plan->list.events.items[kept++] = *event;
	}
	plan->list.events.count = kept;
}

static bool plan_can_cut_calls(const struct plan *plan)
{
	return plan->features.inherited_reads && plan->features.kernel_mode;
}

/* What rules out inherited groups, or NULL. */
static const char *need_for_own_groups(const struct plan *plan)
{
	if (plan->target->options->per_thread)
		return "--per-thread";
	if (plan->stop_by)
		return "--runtimes";
	/* A call that moves to another CPU needs a reading at each task switch. */
	if (plan->markers.events.count && (!plan_can_cut_calls(plan) || plan->per_thread))
		return "an exact count of each call";
	if (plan->per_thread)
		return "a row for each thread's work";
	vector_for_each(event, &plan->list.events) {
		if (event->unavailable)
			continue;
		/* Each CPU's copy would count towards a period of its own. */
		if (event->probe && event->samples && plan->purpose != PURPOSE_TOTALS &&
		    !event->attr.freq && event->attr.sample_period > 1)
			return "a sample after just so many calls";
		/* Without exit records, the calls after a thread's last sample would have no task.
		 */
		if (event->probe && !event->samples && plan->purpose != PURPOSE_TOTALS &&
		    plan->features.inherited_reads && !plan->markers.events.count &&
		    !probe_exit_records())
			return "each thread's count of calls on a kernel before 6.19";
		if (plan->purpose != PURPOSE_TOTALS && !plan->features.inherited_reads &&
		    !event->samples)
			return "leader sampling on a kernel before 6.12";
	}
	return NULL;
}

static void notice_ptrace(struct plan *plan, const char *need)
{
	/* A first run gets one short notice, and this matters more than the lack of counters. */
	vector_for_each(notice, &plan->notices)
		if (starts_with(*notice, "sampling task-clock:")) {
			*notice = "following threads with ptrace: no debugger, sanitizer or setuid "
				  "works";
			return;
		}
	plan_notice(plan,
		    "following threads with ptrace, as %s requires; debuggers, "
		    "sanitizers and setuid programs will not work under it",
		    need);
}

static void choose_attach_mode(struct plan *plan)
{
	const char *need = need_for_own_groups(plan);
	if (plan->target->kind == TARGET_CPUS)
		plan->attach_mode = ATTACH_PER_CPU;
	else if (need || (!target_has_heirs(plan->target) && !plan->totals_by_cpu))
		plan->attach_mode = ATTACH_PER_THREAD;
	else
		plan->attach_mode = ATTACH_INHERITED;
	if (plan_uses_ptrace(plan))
		notice_ptrace(plan, need);
	plan->group_reads = plan->attach_mode != ATTACH_INHERITED || plan->features.inherited_reads;
	if (plan->purpose == PURPOSE_TOTALS || plan->attach_mode != ATTACH_INHERITED)
		return;
	plan->exit_records = plan->group_reads && probe_exit_records();
	if (!plan->group_reads)
		findings_add(&plan->notes, FINDING_NO_GROUP_READS,
			     "this kernel cannot read counters in inherited samples (Linux 6.12 "
			     "can), so each event sampled itself and a sample weighs its period. "
			     "For exact readouts of a whole group, record with --per-thread");
}

/* A group that follows a task runs only on the kind of core of any one of its events. */
static uint32_t core_kinds_of(const struct plan *plan, const struct event_spec *event)
{
	const char *group_cpus = plan_follows_tasks(plan)
					 ? plan_group_cpus(plan, event->leader)
					 : plan->list.events.items[event->leader].cpus;
	uint32_t kinds = 0;
	for (size_t kind = 0; kind < plan->core_kinds.count && !event->per_package; kind++)
		vector_for_each(cpu, &plan->target->cpus)
			if (cpu_list_holds(plan->core_kinds.items[kind].cpus, *cpu) &&
			    cpu_list_holds(event->cpus, *cpu) && cpu_list_holds(group_cpus, *cpu))
				kinds |= 1U << kind;
	return kinds;
}

static void describe_flags(struct plan *plan, uint32_t index)
{
	const struct event_spec *event = &plan->list.events.items[index];
	if (event->filter)
		description_add_flag(&plan->description, index, FILTER_FLAG, event->filter);
	for (size_t i = 0; event->probe && i < event->probe->field_count; i++)
		description_add_flag(&plan->description, index, "--field",
				     event->probe->typed_fields[i]);
}

static void describe_event(struct plan *plan, uint32_t index)
{
	const struct event_spec *event = &plan->list.events.items[index];
	describe_flags(plan, index);
	bool sampled = plan->purpose != PURPOSE_TOTALS;
	/* With no group reads, no readout holds more than one event. */
	bool alone = sampled && !plan->group_reads && !event->unavailable;
	uint32_t leader = alone ? index : event->leader;
	if (sampled && !plan->group_reads && event->unavailable)
		leader = vector_last(&plan->description.events)->leader;
	bool samples = sampled && event->samples && !event->unavailable;
	uint32_t flags = (is_clock(event) ? EVENT_CLOCK : 0) |
			 (event->attr.exclude_kernel ? EVENT_USER_ONLY : 0) |
			 (event->attr.exclude_user ? EVENT_KERNEL_ONLY : 0) |
			 (samples ? EVENT_SAMPLES : 0) | (event->is_wait ? EVENT_WAITS : 0) |
			 (event->hardware && !event->per_package ? EVENT_OF_CORE : 0) |
			 (samples && event->attr.freq ? EVENT_FREQUENCY : 0);
	vector_push(&plan->description.events,
		    (struct event){
			    .name = event->name,
			    .unit = event->unit,
			    .unavailable = event->unavailable,
			    .scale = event->scale,
			    .period = samples ? event->attr.sample_period : 0,
			    .leader = leader,
			    .flags = flags,
			    .core_kinds = core_kinds_of(plan, event),
			    .spelling = event->spelling,
			    .asked = (samples && event->period_given ? ASKED_PERIOD : 0) |
				     (event->leader != index ? ASKED_AS_MEMBER : 0) |
				     (event->reads_only_by_leader ? ASKED_LEADER_ONLY : 0),
		    });
	if (event->is_of_heap)
		heap_describe_event(&plan->description, vector_last(&plan->description.events));
	if (event->is_wait)
		wait_list_fields(&plan->description, vector_last(&plan->description.events));
}

bool plan_covers_target(const struct plan *plan, const char *cpus)
{
	vector_for_each(cpu, &plan->target->cpus)
		if (!cpu_list_holds(cpus, *cpu))
			return false;
	return true;
}

static void note_reach(struct plan *plan, const struct event_spec *event)
{
	if (event->unavailable)
		return;
	const char *caveat =
		event->probe && event->probe->function
			? probed_function_caveat(&plan->list.arena, event->probe->function)
			: NULL;
	if (caveat)
		findings_add(&plan->notes, FINDING_INEXACT_CALLS, "%s", caveat);
	if (event->attr.type == PERF_TYPE_BREAKPOINT && event->attr.bp_type != HW_BREAKPOINT_X)
		findings_add(&plan->notes, FINDING_COSTLY,
			     "%s watches data, which on some CPUs makes memcpy, memset and read up "
			     "to 30 times slower even if it never fires. Its count is right; take "
			     "times from a run without it",
			     event->name);
	if (event->filter && plan->purpose == PURPOSE_PROFILE)
		findings_add(&plan->notes, FINDING_FILTERED, "%s counts only the hits with %s",
			     event->name, event->filter);
	if (event->per_package && plan->purpose == PURPOSE_PROFILE)
		findings_add(
			&plan->notes, FINDING_PACKAGE_WIDE,
			"%s counts for a whole package, but goes to whatever ran on CPUs %s, "
			"where it is read. Use its total and its course over time, not its rows",
			event->name, event->cpus);
	if (!event->per_package && !plan_covers_target(plan, event->cpus))
		findings_add(&plan->notes, FINDING_SOME_CORES,
			     "%s counts only on CPUs %s, and so may the rest of its group; it has "
			     "no ratio to an event that counts on others. A generic event with a "
			     "group of its own, such as cycles, counts on every kind of core",
			     event->name, event->cpus);
}

static void describe_run(struct plan *plan)
{
	struct description *description = &plan->description;
	struct utsname system;
	uname(&system);
	AUTO_FREE char *model = read_cpu_model();
	description->producer = "leadsamp " LEADSAMP_VERSION;
	description->command = plan->target->command;
	description->target = plan->target->flags;
	description->on_whole_cpus = plan->target->kind == TARGET_CPUS;
	description_add_field(description, &ppid_field);
	description_add_field(description, &cmdline_field);
	description->host = arena_strdup(&description->arena, system.nodename);
	description->kernel = arena_strdup(&description->arena, system.release);
	description->architecture = arena_strdup(&description->arena, system.machine);
	description->cpu_model = arena_strdup(&description->arena, model);
	description->cpu_count = (uint32_t)*vector_last(&plan->target->online_cpus) + 1;
	description->call_graph = plan->call_graph;
}

bool plan_add_task_clock(struct plan *plan)
{
	vector_for_each(event, &plan->list.events)
		if (spelling_starts_with(event->name, "task-clock"))
			return false;
	if (plan->off_cpu)
		error_destroy(event_list_parse(&plan->list, "task-clock"));
	return plan->off_cpu;
}

static void add_wait_events(struct plan *plan)
{
	static const char *const names[WAIT_KINDS] = { "blocked-time", "runnable-time" };
	for (size_t i = 0; i < WAIT_KINDS; i++)
		vector_push(&plan->list.events,
			    (struct event_spec){ names[i], names[i], NULL, "ns", 1,
						 .leader = (uint32_t)plan->list.events.count,
						 .samples = true, .is_wait = true });
	/* An interpreter's frames can be read only from outside, and so then is the whole stack. */
	if (plan->purpose == PURPOSE_PROFILE && plan->features.kernel_mode && !plan->stop_by)
		plan->switch_id =
			tracepoint_id(tracepoint_format(&plan->list.arena, "sched/sched_switch"));
	const char *format = tracepoint_format(&plan->list.arena, "sched/sched_waking");
	plan->waking = (struct waking_offsets){ tracepoint_offset(format, "common_flags"),
						tracepoint_offset(format, "pid") };
	if (in_first_pid_namespace() && plan->waking.flags && plan->waking.tid)
		plan->waking_id = tracepoint_id(format);
	struct perf_event_attr attr = waking_attributes(plan);
	AUTO_CLOSE int fd = open_event(
		&attr, (struct place){ ANY_TASK, *plan->target->online_cpus.items }, NO_FD);
	if (fd < 0)
		plan->waking_id = 0;
}

/* The member that cuts a CPU's counts samples every switch, so no event may. */
static void keep_switches_apart(struct plan *plan)
{
	bool cuts_calls = plan->markers.events.count && plan_can_cut_calls(plan);
	if ((plan->target->kind != TARGET_CPUS && !cuts_calls) || plan->purpose != PURPOSE_PROFILE)
		return;
	for (uint32_t index = 0; index < plan->list.events.count && !plan->no_switch_cut; index++) {
		struct event_spec *event = &plan->list.events.items[index];
		if (!counts_switches(&event->attr) || !event->samples || event->unavailable ||
		    !probe_mixed_samples())
			continue;
		if (event->leader == index && cuts_calls)
			plan->per_thread = true;
		else if (event->leader == index)
			plan->no_switch_cut = true;
		else
			event->samples = false;
	}
}

void plan_settle(struct plan *plan)
{
	keep_switches_apart(plan);
	if (plan->target->options->heap)
		plan_add_heap(plan);
	if (plan->off_cpu)
		add_wait_events(plan);
	choose_attach_mode(plan);
	describe_run(plan);
	for (uint32_t index = 0; index < plan->list.events.count; index++)
		describe_event(plan, index);
	vector_for_each(event, &plan->list.events)
		note_reach(plan, event);
}
