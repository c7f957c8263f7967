/* plan_try(): finds out what can count by opening it. */
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/units.h"
#include "format/kernel_record.h"
#include "record/events/periods.h"
#include "record/events/sources.h"
#include "record/session/attributes.h"

enum {
	/* Several turns of the kernel's rotation of groups. */
	SCHEDULING_WAIT_MS = 50,
};

/* One group, as far as it has been opened. */
struct trial {
	struct plan *plan;
	struct place place;
	const struct core_kind *kind;
	VECTOR(int) fds;
};

static void close_last(struct trial *trial)
{
	close(trial->fds.items[--trial->fds.count]);
}

static void trial_deinit(struct trial *trial)
{
	while (trial->fds.count)
		close_last(trial);
	vector_deinit(&trial->fds);
}

static int open_for_trial(const struct trial *trial, uint32_t index, int group_fd)
{
	struct perf_event_attr attr = event_attributes(trial->plan, index, trial->kind);
	attr.inherit = false;
	return open_event(&attr, trial->place, group_fd);
}

static bool join(struct trial *trial, uint32_t index)
{
	int fd = open_for_trial(trial, index, trial->fds.count ? trial->fds.items[0] : NO_FD);
	if (fd >= 0)
		vector_push(&trial->fds, fd);
	return fd >= 0;
}

static bool opens_alone(const struct trial *trial, uint32_t index)
{
	AUTO_CLOSE int fd = open_for_trial(trial, index, NO_FD);
	return fd >= 0;
}

static bool opens_as(const struct trial *trial, uint32_t index, struct event_spec changed)
{
	struct event_spec *event = &trial->plan->list.events.items[index], kept = *event;
	*event = changed;
	bool opened = opens_alone(trial, index);
	*event = kept;
	return opened;
}

static bool has_ibs(const struct trial *trial)
{
	return pmu_read(&trial->plan->list.arena, "ibs_op", "type");
}

/* Half a count would pass for a whole one, so the user must ask for the half. */
static const char *explain_lack_on_kind(const struct trial *trial, uint32_t index)
{
	struct plan *plan = trial->plan;
	const char *spelling = plan->list.events.items[index].spelling;
	const char *lack =
		arena_printf(&plan->list.arena, "the kind of core of CPUs %s has no such counter",
			     trial->kind->cpus);
	vector_for_each(kind, &plan->core_kinds) {
		const struct trial other = { plan, { OWN_TASK, ANY_CPU }, kind };
		if (kind != trial->kind && opens_alone(&other, index))
			return arena_printf(&plan->list.arena, "%s; %s/%.*s/ counts it on CPUs %s",
					    lack, kind->pmu, (int)strcspn(spelling, "/"), spelling,
					    kind->cpus);
	}
	return lack;
}

static const char *explain(const struct trial *trial, uint32_t index, int os_error)
{
	struct arena *arena = &trial->plan->list.arena;
	const struct event_spec *event = &trial->plan->list.events.items[index];
	if (os_error == EACCES || os_error == EPERM) {
		AUTO_FREE char *why = explain_refusal(os_error, &event->attr, trial->place);
		return arena_strdup(arena, why);
	}
	if (event->hardware && !event->per_package && !has_core_pmu())
		return explain_missing_pmu();
	const char *shortage = explain_breakpoint(os_error, &event->attr);
	if (shortage)
		return shortage;
	struct event_spec changed = *event;
	changed.attr.precise_ip = 0;
	if (event->attr.precise_ip && opens_as(trial, index, changed))
		return has_ibs(trial) ? "on AMD, p moves an event to IBS, which takes only cycles "
					"and r0c1, has no ppp, and on most kernels cannot keep to "
					"user mode; drop the p"
				      : "this CPU cannot sample it so precisely; drop a p";
	changed.samples = false;
	if (event->samples && opens_as(trial, index, changed))
		return "it can count but not sample, so it cannot lead a group";
	if (event->attr.exclude_kernel && !event->hardware && os_error == EINVAL)
		return "it cannot be limited to user mode; count it without :u, as root";
	bool lacks = os_error == ENOENT || os_error == EOPNOTSUPP || os_error == EINVAL;
	if (lacks && is_share_of_slots(event->spelling))
		return "it counts only in a group with slots, and cannot sample; -M topdown opens "
		       "one";
	if (event->hardware && lacks && trial->kind && !event->cpus)
		return explain_lack_on_kind(trial, index);
	if (event->hardware && lacks)
		return "this CPU has no such counter";
	return arena_printf(arena, "the kernel refuses it (%s)", strerror(os_error));
}

/* What rules an event out without asking the kernel, which would open it and count 0. */
static const char *foresee(const struct plan *plan, const struct event_spec *event)
{
	if (event->kernel_side && event->attr.exclude_kernel && event->scope_given)
		return "it happens only in the kernel, so with :u it counts nothing";
	if (event->kernel_side && event->attr.exclude_kernel)
		return "it happens only in the kernel, where this user may not count; run as root, "
		       "or 'sudo sysctl kernel.perf_event_paranoid=1'";
	if (event->per_package &&
	    (plan->target->kind != TARGET_CPUS || plan->target->cgroup_fd >= 0))
		return "it counts for a whole package, not for a task; measure with -a";
	vector_for_each(cpu, &plan->target->cpus)
		if (cpu_list_holds(event->cpus, *cpu))
			return NULL;
	return "its PMU counts on none of the chosen CPUs; measure with -a";
}

static struct error *too_large(const struct trial *trial, uint32_t index)
{
	const struct event_spec *events = trial->plan->list.events.items;
	for (uint32_t other = events[index].leader; other <= index; other++)
		if (events[other].attr.precise_ip && events[other].samples &&
		    events[other].hardware && !events[other].unavailable && has_ibs(trial))
			return error_failure(
				"on AMD, the p moves %s to IBS, which shares no group "
				"with other hardware events; drop the p, or give it an "
				"-e of its own",
				events[other].name);
	return error_failure("%s does not fit in the group of %s: the CPU has too few free "
			     "counters, or cannot count them together. Split the group, as in "
			     "-e '{a,b}' -e '{c,d}'",
			     events[index].name, events[events[index].leader].name);
}

static struct error *try_event(struct trial *trial, uint32_t index)
{
	struct event_spec *event = &trial->plan->list.events.items[index];
	bool may_signal = trial->plan->stop_by == STOP_BY_ASYNC && !event->kernel_side;
	if (!event->scope_given && (!trial->plan->features.kernel_mode || may_signal))
		event->attr.exclude_kernel = event->attr.exclude_hv = true;
	event->unavailable = event->unavailable ?: foresee(trial->plan, event);
	if (event->unavailable)
		return NULL;
	if (join(trial, index))
		return event->filter && ioctl(*vector_last(&trial->fds), PERF_EVENT_IOC_SET_FILTER,
					      event->filter) < 0
			       ? explain_bad_filter(event)
			       : NULL;
	int os_error = errno;
	if (os_error == EMFILE || os_error == ENFILE)
		return error_append(error_from_errno(os_error, "cannot open %s", event->name),
				    "; raise the limit with 'ulimit -n'");
	/* A member that cannot sample, as msr/tsc/ cannot, is read by its leader's samples. */
	if ((trial->fds.count || event->may_head) && event->samples && !event->attr.precise_ip &&
	    !opens_alone(trial, index)) {
		event->samples = false;
		if (join(trial, index))
			return NULL;
	}
	if (trial->fds.count && event->hardware && opens_alone(trial, index)) {
		event->unavailable = "it does not fit in its group";
		return trial->plan->defaults ? NULL : too_large(trial, index);
	}
	event->unavailable = explain(trial, index, os_error);
	return NULL;
}

/* A group may open and yet never run, as when the NMI watchdog holds a counter. */
static bool gets_scheduled(const struct trial *trial)
{
	int fd = trial->fds.items[0];
	struct kernel_values values = { 0 };
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	while (!values.running_ns && values.enabled_ns < SCHEDULING_WAIT_MS * NS_PER_MS) {
		uint8_t bytes[sizeof(values)];
		ssize_t size = read(fd, bytes, sizeof(bytes));
		AUTO_DESTROY(error) *error =
			kernel_values_decode(group_read_format(trial->plan), bytes,
					     size < 0 ? 0 : (size_t)size, &values);
		if (error)
			break;
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return values.running_ns;
}

static struct error *try_scheduling(struct trial *trial, uint32_t leader, uint32_t end)
{
	struct event_spec *events = trial->plan->list.events.items;
	while (trial->fds.count && !gets_scheduled(trial)) {
		if (!trial->plan->defaults)
			return error_failure(
				"the group of %s never gets onto the CPU, because others hold the "
				"counters that it needs. Count fewer events together, or free one "
				"with 'sudo sysctl kernel.nmi_watchdog=0'",
				events[leader].name);
		while (events[--end].unavailable)
			continue;
		events[end].unavailable = "others hold the CPU's counters";
		close_last(trial);
		if (trial->fds.count && trial->plan->purpose == PURPOSE_PROFILE)
			plan_notice(trial->plan, "leaving out %s: %s", events[end].name,
				    events[end].unavailable);
	}
	return NULL;
}

/* A CPU on which all of the group counts, if there is one. */
static int32_t trial_cpu(const struct plan *plan, uint32_t leader, uint32_t end)
{
	vector_for_each(cpu, &plan->target->cpus) {
		bool serves = true;
		for (uint32_t index = leader; index < end; index++)
			serves &= cpu_list_holds(plan->list.events.items[index].cpus, *cpu);
		if (serves)
			return *cpu;
	}
	return plan->target->cpus.items[0];
}

static struct error *refuse_leader(const struct plan *plan, uint32_t leader)
{
	const struct event_spec *event = &plan->list.events.items[leader];
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a failed trial sets it */
	bool counts = strstr(event->unavailable, "can count but");
	bool by_timer = plan->purpose == PURPOSE_PROFILE && !is_clock(event);
	AUTO_FREE char *remedy =
		by_timer ? xasprintf(". This works: leadsamp record -e '{task-clock,%s}' %s%s%s",
				     counts ? event->name : "page-faults", plan->target->flags,
				     !target_has_command(plan->target) ? ""
				     : *plan->target->flags	       ? " -- "
								       : "-- ",
				     plan->target->command)
			 : xstrdup("");
	return error_failure("cannot count %s: %s%s", event->name, event->unavailable, remedy);
}

static struct error *try_on_cpu(struct plan *plan, uint32_t leader, uint32_t end, int32_t cpu)
{
	CLEANUP(trial_deinit) struct trial trial = { plan, { OWN_TASK, ANY_CPU } };
	if (plan->target->kind == TARGET_CPUS)
		trial.place = (struct place){ ANY_TASK, cpu };
	trial.kind = plan_kind_of_cpu(plan, cpu);
	bool needs_leader = plan->purpose != PURPOSE_TOTALS || end - leader > 1;
	uint32_t order[GROUP_EVENTS_MAX];
	for (uint32_t nth = 0; nth < end - leader; nth++)
		order[nth] = event_list_opened(&plan->list, leader, nth);
	for (uint32_t nth = 0; nth < end - leader; nth++) {
		TRY(try_event(&trial, order[nth]));
		if (plan->list.events.items[leader].unavailable && needs_leader && !plan->defaults)
			return refuse_leader(plan, leader);
	}
	/* On a hybrid CPU, we may not be on the kind of core that was tried. */
	bool would_run = plan->target->kind == TARGET_CPUS || !trial.kind;
	return would_run && plan_group_has_hardware(plan, leader)
		       ? try_scheduling(&trial, leader, end)
		       : NULL;
}

/* The kinds of core of a hybrid CPU differ in their events, and in their number of counters. */
static struct error *try_group(struct plan *plan, uint32_t leader, uint32_t end)
{
	if (!plan->core_kinds.count || !plan_group_has_hardware(plan, leader) ||
	    plan_group_cpus(plan, leader))
		return try_on_cpu(plan, leader, end, trial_cpu(plan, leader, end));
	vector_for_each(kind, &plan->core_kinds)
		vector_for_each(cpu, &plan->target->cpus)
			if (cpu_list_holds(kind->cpus, *cpu)) {
				TRY(try_on_cpu(plan, leader, end, *cpu));
				break;
			}
	return NULL;
}

void plan_tie_native_events(struct plan *plan)
{
	vector_for_each(event, &plan->list.events)
		vector_for_each(kind, &plan->core_kinds)
			if (event->native && event->attr.type == kind->type)
				event->cpus = kind->cpus;
}

static struct error *try_whole_cpu(const struct plan *plan)
{
	struct perf_event_attr attr = dummy_attributes();
	struct place place = target_place_on(plan->target, plan->target->cpus.items[0]);
	AUTO_CLOSE int fd = open_event(&attr, place, NO_FD);
	if (fd >= 0)
		return NULL;
	if (errno == ENOENT && place.is_cgroup)
		return error_failure(
			"cannot measure %s: the perf_event controller does not reach that cgroup. "
			"It does once any controller is on, as after 'echo +pids "
			">cgroup.subtree_control' in the root cgroup",
			plan->target->flags);
	if (errno != EACCES && errno != EPERM)
		return error_from_errno(errno, "cannot measure %s", plan->target->flags);
	AUTO_FREE char *why = explain_refusal(errno, &attr, place);
	return error_failure("cannot measure %s: %s", plan->target->flags, why);
}

static void note_precision(struct plan *plan, const struct event_spec *event)
{
	if (!DRIVER_HEEDS_PRECISION && event->hardware && event->attr.precise_ip)
		plan_notice(plan,
			    "%s is no more precise than without p, which this CPU's driver "
			    "ignores; a sample may land some instructions after its cause",
			    event->name);
}

static void note_sampling(struct plan *plan)
{
	vector_for_each(event, &plan->list.events) {
		if (!event->samples || event->unavailable)
			continue;
		note_precision(plan, event);
		if (event->period_lengthened && !event->period_given)
			plan_notice(
				plan,
				"sampling %s only every %s, as kernel.perf_event_max_sample_rate "
				"is low",
				event->name,
				is_clock(event) ? format_duration(event->attr.sample_period).text
						: format_count(event->attr.sample_period).text);
	}
}

static struct error *define_probes(struct plan *plan)
{
	vector_for_each(event, &plan->list.events) {
		if (!event->probe || event->attr.config || event->unavailable)
			continue;
		AUTO_DESTROY(error) *error =
			probe_registry_define(&plan->probes, event->probe, &event->attr);
		if (error && error->os_error && error->os_error != EACCES)
			return TAKE(error);
		if (error)
			event->unavailable = arena_strdup(&plan->list.arena, error->message);
	}
	return NULL;
}

struct error *plan_try(struct plan *plan)
{
	TRY(define_probes(plan));
	if (plan->target->kind == TARGET_CPUS)
		TRY(try_whole_cpu(plan));
	plan_tie_native_events(plan);
	for (uint32_t leader = 0, end; leader < plan->list.events.count; leader = end) {
		end = event_list_group_end(&plan->list, leader);
		mark_tick_needs(&plan->list, leader);
		TRY(try_group(plan, leader, end));
	}
	vector_for_each(event, &plan->list.events)
		if (event->may_be_absent && !event->unavailable)
			plan_notice(plan,
				    "leadsamp cannot tell whether this CPU has %s; if it has not, "
				    "that event counts 0",
				    event->name);
	if (plan->purpose == PURPOSE_PROFILE && !plan->defaults)
		note_sampling(plan);
	return NULL;
}
