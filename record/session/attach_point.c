#include "record/session/attach_point.h"

#include <errno.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "record/session/attributes.h"
#include "record/session/extra_clock.h"
#include "record/session/heap_plan.h"

struct channel *open_context_add_channel(struct open_context *open_context,
					 enum lost_records carries, struct place place,
					 uint64_t pages)
{
	struct channel *channel =
		channel_create(open_context->channels_made, carries, place, pages);
	if (channel) {
		open_context->channels_made++;
		vector_push(&open_context->channels, channel);
	}
	return channel;
}

void open_context_remove_channel(struct open_context *open_context, struct channel *channel)
{
	vector_for_each(slot, &open_context->channels)
		if (*slot == channel)
			*slot = open_context->channels.items[--open_context->channels.count];
	channel_destroy(channel);
}

void attach_point_deinit(struct attach_point *point)
{
	vector_for_each(group, &point->groups)
		group_deinit(group);
	vector_deinit(&point->groups);
	vector_for_each(sampler, &point->samplers)
		group_deinit(sampler);
	vector_deinit(&point->samplers);
	group_deinit(&point->reference);
	group_deinit(&point->side_band);
	group_deinit(&point->waits);
	group_deinit(&point->wait_stacks);
	group_deinit(&point->kernel_waits);
	group_deinit(&point->syscall_details);
	group_deinit(&point->heap_stacks);
}

struct error *ring_failure(void)
{
	return error_from_errno(errno == EPERM ? ENOMEM : errno, "cannot make a ring for samples");
}

static struct error *open_failure(const char *name, const struct perf_event_attr *attr,
				  struct place place)
{
	int os_error = errno == ENODEV && place.cpu == ANY_CPU ? ESRCH : errno;
	const char *shortage = explain_breakpoint(os_error, attr);
	if (shortage)
		return error_failure("cannot open %s: %s", name, shortage);
	if (os_error != EACCES && os_error != EPERM)
		return error_from_errno(os_error, "cannot open %s", name);
	AUTO_FREE char *why = explain_refusal(os_error, attr, place);
	return error_failure("cannot open %s: %s", name, why);
}

/* An event that a stop sets off would stop the thread again, for ever. */
static bool can_stop(const struct plan *plan, const struct perf_event_attr *attr,
		     const struct member *member)
{
	if (member->role == COUNTER_HEAP)
		return true;
	return member->role == COUNTER_EVENT && attr->sample_period &&
	       !happens_at_switches(&plan->list.events.items[member->event]) &&
	       (plan->stop_by == STOP_BY_TRAP || attr->exclude_kernel);
}

static struct error *join(struct attach_point *point, struct open_context *open_context,
			  struct group *group, struct perf_event_attr attr, struct member member)
{
	if (attr.sample_type & PERF_SAMPLE_CALLCHAIN && attr.sample_stack_user && member.channel) {
		fit_stack_copy(open_context->plan, member.channel->ring.size, &attr);
		member.channel->ring.stack_bytes =
			MAX(member.channel->ring.stack_bytes, attr.sample_stack_user);
	}
	enum stop_by stop_by = point->stops ? open_context->plan->stop_by : STOP_NEVER;
	member.stops_thread = stop_by && can_stop(open_context->plan, &attr, &member);
	if (stop_by == STOP_BY_TRAP)
		ask_for_traps(&attr, member.stops_thread);
	if (!group_join(group, &attr, point->place, member) ||
	    (stop_by == STOP_BY_ASYNC && member.stops_thread &&
	     !signal_at_samples(vector_last(&group->members)->fd, point->place.task, true)))
		return open_failure(
			member.role == COUNTER_EVENT
				? open_context->plan->list.events.items[member.event].name
				: "the events",
			&attr, point->place);
	if (!open_context->pump)
		return NULL;
	const struct channel *ring =
		member.role >= COUNTER_SIDE_BAND ? member.channel : point->samples;
	struct counter counter = {
		.id = vector_last(&group->members)->id,
		.role = member.role,
		.event = member.event,
		.instance = open_context->instances_made,
		.ring = ring ? ring->number : 0,
		.cpu = point->place.cpu,
		.opened_ns = monotonic_ns(),
		.inherited = attr.inherit,
		.is_head = group->members.count == 1 && !member.samples_apart,
		.is_sibling = group->members.count > 1,
		.exits_reported = open_context->exits_pages,
		.fires_at_switches = counts_switches(&attr),
		.stops_thread = member.stops_thread,
		.reports_next_period =
			attr.freq && member.role == COUNTER_EVENT &&
			!open_context->plan->list.events.items[member.event].hardware,
		.layout = layout_as_opened(&attr),
		.marker = member.marker ? *member.marker : (struct marker){ 0 },
		.waking = open_context->plan->waking,
	};
	pump_add_counter(open_context->pump, &counter);
	return NULL;
}

/* It need not be the one that was opened first. */
static const struct member *leader_of(const struct plan *plan, const struct group *group)
{
	const struct member *first = group->members.items;
	bool leads = plan->list.events.items[first->event].leader == first->event;
	return leads || group->members.count < 2 ? first : first + 1;
}

static struct error *join_helpers(struct attach_point *point, struct open_context *open_context,
				  struct group *group)
{
	const struct plan *plan = open_context->plan;
	uint32_t leader = leader_of(plan, group)->event;
	if (cuts_at_switches(plan))
		return join(point, open_context, group, switches_attributes(plan),
			    (struct member){ .role = COUNTER_SWITCHES, leader, point->samples });
	vector_for_each(event, &plan->markers.events)
		TRY(join(point, open_context, group, marker_attributes(plan, event),
			 (struct member){ .role = COUNTER_MARKER,
					  leader,
					  point->samples,
					  &event->marker,
					  event->filter }));
	if (plan->markers.events.count && plan->attach_mode == ATTACH_INHERITED)
		TRY(join(point, open_context, group, switches_attributes(plan),
			 (struct member){ .role = COUNTER_SWITCHES, leader, point->samples }));
	if (wants_extra_clock(plan, leader))
		TRY(join(point, open_context, group,
			 extra_clock_attributes(event_attributes(plan, leader, NULL)),
			 (struct member){ .role = COUNTER_EXTRA_CLOCK, leader, point->samples }));
	if (!open_context->exits_pages)
		return NULL;
	/* Exiting tasks write here from any CPU, which is safe only if one event does. */
	struct channel *exits = open_context_add_channel(
		open_context, LOST_EXITS, (struct place){ OWN_TASK, point->place.cpu },
		open_context->exits_pages);
	if (!exits)
		return ring_failure();
	return join(point, open_context, group, exits_attributes(plan),
		    (struct member){ .role = COUNTER_EXITS, leader, exits });
}

static bool counts_on(const struct event_spec *event, int32_t cpu)
{
	return !event->unavailable && !event->is_wait && !event->is_of_heap &&
	       (cpu == ANY_CPU || cpu_list_holds(event->cpus, cpu));
}

/*
 * A copy starts a moment after its group, so its count may lag. Where the group is read between the
 * copy's samples, each such reading would take that lag from the next sample. And a task that is
 * born while --control switches them may inherit one of the two on, and the other off.
 */
static bool can_sample_apart(const struct plan *plan)
{
	return !cuts_at_switches(plan) && !plan->markers.events.count &&
	       !(plan->attach_mode == ATTACH_INHERITED && plan->target->options->control);
}

static struct error *open_sampler(struct attach_point *point, struct open_context *open_context,
				  struct perf_event_attr attr, struct member member)
{
	attr.disabled = true;
	attr.enable_on_exec = open_context->start_at_exec;
	attr.read_format |= group_read_format(open_context->plan) & FORMAT_LOST;
	member.channel = point->samples;
	member.samples_apart = true;
	vector_push(&point->samplers, (struct group){ 0 });
	return join(point, open_context, vector_last(&point->samplers), attr, member);
}

static struct error *open_group(struct attach_point *point, struct open_context *open_context,
				uint32_t leader, const struct core_kind *kind, bool is_twin)
{
	const struct plan *plan = open_context->plan;
	vector_push(&point->groups, (struct group){ .is_twin = is_twin });
	struct group *group = vector_last(&point->groups);
	open_context->instances_made++;
	for (uint32_t nth = 0; nth < event_list_group_end(&plan->list, leader) - leader; nth++) {
		uint32_t index = event_list_opened(&plan->list, leader, nth);
		const struct event_spec *event = &plan->list.events.items[index];
		if (!counts_on(event, point->place.cpu))
			continue;
		struct perf_event_attr attr = event_attributes(plan, index, kind);
		struct member member = { .role = COUNTER_EVENT, index, .filter = event->filter };
		/* This need not be the list's first: the small cores of a hybrid CPU lack slots. */
		bool is_head = !group->members.count;
		if (event->needs_tick && attr.freq && !is_head && can_sample_apart(plan)) {
			TRY(open_sampler(point, open_context, attr, member));
			attr = counting_attributes(plan, index, kind);
		}
		attr.disabled = is_head;
		attr.enable_on_exec = is_head && open_context->start_at_exec;
		/* From Linux 6.16 on the head logs the group's throttles, even if it never samples.
		 */
		bool writes = attr.sample_period || (is_head && plan->purpose != PURPOSE_TOTALS);
		member.channel = writes ? point->samples : NULL;
		TRY(join(point, open_context, group, attr, member));
	}
	return join_helpers(point, open_context, group);
}

/* Whether an attach point needs the group for this kind of core. */
static bool needs_kind(const struct plan *plan, uint32_t leader, int32_t cpu,
		       const struct core_kind *kind)
{
	if (cpu != ANY_CPU)
		return cpu_list_holds(kind->cpus, cpu);
	const char *cpus = plan_group_cpus(plan, leader);
	if (cpus)
		return !strcmp(cpus, kind->cpus);
	vector_for_each(measured, &plan->target->cpus)
		if (cpu_list_holds(kind->cpus, *measured))
			return plan_group_has_hardware(plan, leader);
	return false;
}

static struct error *open_for_each_kind(struct attach_point *point,
					struct open_context *open_context, uint32_t leader)
{
	const struct plan *plan = open_context->plan;
	bool opened = false;
	vector_for_each(kind, &plan->core_kinds) {
		if (!needs_kind(plan, leader, point->place.cpu, kind))
			continue;
		TRY(open_group(point, open_context, leader, kind, opened));
		opened = true;
	}
	return opened ? NULL : open_group(point, open_context, leader, NULL, false);
}

/*
 * Before Linux 6.2 a task's software events have a clock of their own, which runs on while its
 * hardware events are switched or torn down; short tasks would seem multiplexed. A hardware member
 * moves its leader to the other clock for good, and once closed it holds no counter.
 */
static void move_reference_to_hardware(const struct attach_point *point, const struct plan *plan)
{
	for (uint32_t index = 0; index < plan->list.events.count; index++) {
		const struct event_spec *event = &plan->list.events.items[index];
		if (!event->hardware || !counts_on(event, point->place.cpu))
			continue;
		struct perf_event_attr attr =
			event_attributes(plan, index, plan_kind_of_cpu(plan, point->place.cpu));
		AUTO_CLOSE int fd =
			open_event(&attr, point->place, point->reference.members.items->fd);
		if (fd >= 0)
			return;
	}
}

static struct error *open_syscall_details(struct attach_point *point,
					  struct open_context *open_context)
{
	vector_for_each(event, &open_context->plan->markers.details) {
		struct perf_event_attr attr = marker_attributes(open_context->plan, event);
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
		attr.disabled = !point->syscall_details.members.count;
		attr.enable_on_exec = attr.disabled && open_context->start_at_exec;
		TRY(join(point, open_context, &point->syscall_details, attr,
			 (struct member){ .role = COUNTER_SYSCALL_DETAILS,
					  .channel = point->samples,
					  .filter = event->filter }));
	}
	return NULL;
}

static struct error *open_heap_stacks(struct attach_point *point, struct open_context *open_context)
{
	const struct plan *plan = open_context->plan;
	if (!plan->heap.table || !plan->heap.table->stub_address)
		return NULL;
	struct perf_event_attr attr = heap_stack_attributes(plan);
	attr.enable_on_exec = open_context->start_at_exec;
	fit_heap_samples(plan, point->samples->ring.size, &attr);
	return join(point, open_context, &point->heap_stacks, attr,
		    (struct member){ .role = COUNTER_HEAP, .channel = point->samples });
}

struct error *attach_point_open_groups(struct attach_point *point,
				       struct open_context *open_context)
{
	const struct plan *plan = open_context->plan;
	bool has_hardware = false;
	for (uint32_t leader = 0; leader < plan->list.events.count;
	     leader = event_list_group_end(&plan->list, leader)) {
		has_hardware |= plan_group_has_hardware(plan, leader);
		if (counts_on(&plan->list.events.items[leader], point->place.cpu))
			TRY(open_for_each_kind(point, open_context, leader));
	}
	TRY(open_syscall_details(point, open_context));
	TRY(open_heap_stacks(point, open_context));
	/* The enabled time of such a group also grows while its task runs on other CPUs. */
	if (!has_hardware || plan->attach_mode != ATTACH_INHERITED || point->place.cpu == ANY_CPU)
		return NULL;
	struct perf_event_attr attr = reference_attributes(plan);
	attr.enable_on_exec = open_context->start_at_exec;
	if (!group_join(&point->reference, &attr, point->place, (struct member){ 0 }))
		return open_failure("task-clock", &attr, point->place);
	move_reference_to_hardware(point, plan);
	return NULL;
}

struct error *attach_point_open_side_band(struct attach_point *point,
					  struct open_context *open_context,
					  struct channel *channel, bool start_at_exec)
{
	struct perf_event_attr attr = side_band_attributes(open_context->plan);
	attr.enable_on_exec = start_at_exec;
	return join(point, open_context, &point->side_band, attr,
		    (struct member){ .role = COUNTER_SIDE_BAND, .channel = channel });
}

struct error *attach_point_open_waits(struct attach_point *point, struct open_context *open_context,
				      struct channel *switches, struct channel *stacks)
{
	const struct target *target = open_context->plan->target;
	bool is_measured = id_vector_holds(&target->cpus, point->place.cpu);
	struct perf_event_attr attr = wait_attributes(open_context->plan);
	attr.enable_on_exec = open_context->start_at_exec;
	TRY(join(point, open_context, &point->waits, attr,
		 (struct member){ .role = is_measured ? COUNTER_WAITS : COUNTER_WAIT_ENDS,
				  .channel = switches }));
	if (is_measured)
		open_context->waits_id = point->waits.members.items->id;
	if (!stacks)
		return NULL;
	attr = wait_stack_attributes(open_context->plan);
	attr.enable_on_exec = open_context->start_at_exec;
	/* The state 2 is an uninterruptible sleep. */
	TRY(join(point, open_context, &point->kernel_waits, attr,
		 (struct member){ .role = COUNTER_KERNEL_WAITS,
				  .channel = stacks,
				  .filter = "prev_state == 2" }));
	return join(point, open_context, &point->wait_stacks, attr,
		    (struct member){ .role = COUNTER_WAIT_STACKS,
				     .channel = stacks,
				     .filter = "prev_state != 2" });
}

struct error *attach_point_open_wakings(struct attach_point *point,
					struct open_context *open_context, struct channel *switches)
{
	/* No exec of a task would start an event of a CPU. */
	struct perf_event_attr attr = waking_attributes(open_context->plan);
	attr.disabled = !open_context->start_at_exec;
	return join(point, open_context, &point->waits, attr,
		    (struct member){ .role = COUNTER_WAKINGS, .channel = switches });
}

/* They run within the groups' time: full coverage then reads as full, and a copy lags. */
static void enable_followers(const struct attach_point *point, bool enabled)
{
	vector_for_each(sampler, &point->samplers)
		group_enable(sampler, enabled);
	group_enable(&point->reference, enabled);
}

void attach_point_enable(const struct attach_point *point, bool enabled)
{
	group_enable(&point->syscall_details, enabled);
	group_enable(&point->heap_stacks, enabled);
	group_enable(&point->wait_stacks, enabled);
	group_enable(&point->kernel_waits, enabled);
	group_enable(&point->waits, enabled);
	attach_point_enable_counts(point, enabled);
}

void attach_point_enable_counts(const struct attach_point *point, bool enabled)
{
	if (!enabled)
		enable_followers(point, false);
	vector_for_each(group, &point->groups)
		group_enable(group, enabled);
	if (enabled)
		enable_followers(point, true);
}

/* An event of one kind of core is not expected to run on another. */
static struct error *read_reference(const struct attach_point *point, const struct plan *plan,
				    struct event_total *totals)
{
	struct kernel_values values;
	TRY(group_read(&point->reference, &values));
	const struct event_spec *events = plan->list.events.items;
	for (uint32_t index = 0; index < plan->list.events.count; index++) {
		uint32_t leader = events[index].leader;
		if (plan_group_has_hardware(plan, leader) &&
		    counts_on(&events[leader], point->place.cpu) &&
		    counts_on(&events[index], point->place.cpu))
			totals[index].expected_ns += values.running_ns;
	}
	return NULL;
}

struct error *attach_point_read(const struct attach_point *point, const struct plan *plan,
				struct event_total *totals)
{
	struct kernel_values values;
	bool has_reference = point->reference.members.count;
	if (has_reference)
		TRY(read_reference(point, plan, totals));
	vector_for_each(group, &point->groups) {
		TRY(group_read(group, &values));
		uint64_t expected_ns = values.running_ns;
		uint32_t leader = leader_of(plan, group)->event;
		/* Its time on other kinds of core cannot be told from a wait for its turn. */
		bool is_often_absent = point->place.cpu == ANY_CPU &&
				       !plan_covers_target(plan, plan_group_cpus(plan, leader));
		if (plan_group_has_hardware(plan, leader) && !is_often_absent)
			expected_ns = has_reference || group->is_twin ? 0 : values.enabled_ns;
		for (size_t i = 0; i < values.count && i < group->members.count; i++) {
			const struct member *member = &group->members.items[i];
			if (member->role != COUNTER_EVENT)
				continue;
			struct event_total *total = &totals[member->event];
			total->known = true;
			total->count += values.counters[i].value;
			total->running_ns += values.running_ns;
			total->expected_ns += expected_ns;
		}
	}
	return NULL;
}

static struct error *count_losses(const struct group *group)
{
	struct kernel_values values;
	if (!group->members.count)
		return NULL;
	TRY(group_read(group, &values));
	group_count_losses(group, &values);
	return NULL;
}

struct error *attach_point_conclude(const struct attach_point *point,
				    const struct open_context *open_context)
{
	struct kernel_record record = made_record(PERF_RECORD_READ, 0, monotonic_ns());
	const struct group *helpers[] = { &point->side_band,	   &point->waits,
					  &point->kernel_waits,	   &point->wait_stacks,
					  &point->syscall_details, &point->heap_stacks };
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		TRY(count_losses(helpers[i]));
	vector_for_each(sampler, &point->samplers)
		TRY(count_losses(sampler));
	record.pid = point->pid;
	record.tid = point->pid == UNKNOWN_ID ? UNKNOWN_ID : point->place.task;
	vector_for_each(group, &point->groups) {
		TRY(group_read(group, &record.values));
		group_count_losses(group, &record.values);
		record.id = leader_of(open_context->plan, group)->id;
		if (open_context->plan->attach_mode != ATTACH_INHERITED &&
		    open_context->plan->purpose != PURPOSE_TOTALS)
			pump_add_run(open_context->pump,
				     run_of_record(&record, point->samples->number));
	}
	return NULL;
}
