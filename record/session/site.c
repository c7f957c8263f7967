#include "record/session/site.h"

#include <errno.h>

#include "base/clock.h"
#include "record/session/attributes.h"

struct channel *wiring_add_channel(struct wiring *wiring, enum lost_records carries,
				   struct place place, uint64_t pages)
{
	struct channel *channel = channel_create(wiring->channels_made, carries, place, pages);
	if (channel) {
		wiring->channels_made++;
		vector_push(&wiring->channels, channel);
	}
	return channel;
}

void wiring_remove_channel(struct wiring *wiring, struct channel *channel)
{
	vector_for_each(slot, &wiring->channels)
		if (*slot == channel)
			*slot = wiring->channels.items[--wiring->channels.count];
	channel_destroy(channel);
}

void site_deinit(struct site *site)
{
	vector_for_each(group, &site->groups)
		group_deinit(group);
	vector_deinit(&site->groups);
	group_deinit(&site->reference);
	group_deinit(&site->side_band);
	group_deinit(&site->waits);
	group_deinit(&site->wait_stacks);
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

static struct error *join(struct site *site, struct wiring *wiring, struct group *group,
			  struct perf_event_attr attr, struct member member)
{
	if (!group_join(group, &attr, site->place, member))
		return open_failure(member.role == COUNTER_EVENT
					    ? wiring->plan->list.events.items[member.event].name
					    : "the events",
				    &attr, site->place);
	if (!wiring->pump)
		return NULL;
	const struct channel *ring =
		member.role >= COUNTER_SIDE_BAND ? member.channel : site->samples;
	struct counter counter = {
		.id = vector_last(&group->members)->id,
		.role = member.role,
		.event = member.event,
		.instance = wiring->instances_made,
		.ring = ring ? ring->number : 0,
		.cpu = site->place.cpu,
		.opened_ns = monotonic_ns(),
		.inherited = attr.inherit,
		.exits_reported = wiring->exits_pages,
		.fires_at_switches = counts_switches(&attr),
		.layout = kernel_layout_of(&attr),
		.marker = member.marker ? *member.marker : (struct marker){ 0 },
	};
	pump_add_counter(wiring->pump, &counter);
	return NULL;
}

/* It need not be the one that was opened first. */
static const struct member *leader_of(const struct plan *plan, const struct group *group)
{
	const struct member *first = group->members.items;
	bool leads = plan->list.events.items[first->event].leader == first->event;
	return leads || group->members.count < 2 ? first : first + 1;
}

static struct error *join_helpers(struct site *site, struct wiring *wiring, struct group *group)
{
	const struct plan *plan = wiring->plan;
	uint32_t leader = leader_of(plan, group)->event;
	if (plan->way == WAY_PER_CPU && plan->purpose == PURPOSE_PROFILE && !plan->no_switch_cut)
		return join(site, wiring, group, switches_attributes(plan),
			    (struct member){ .role = COUNTER_SWITCHES, leader, site->samples });
	vector_for_each(event, &plan->markers.events)
		TRY(join(site, wiring, group, marker_attributes(plan, event),
			 (struct member){
				 .role = COUNTER_MARKER, leader, site->samples, &event->marker }));
	if (!wiring->exits_pages)
		return NULL;
	/* Exiting tasks write here from any CPU, which is safe only if one event does. */
	struct channel *exits =
		wiring_add_channel(wiring, LOST_EXITS, (struct place){ OWN_TASK, site->place.cpu },
				   wiring->exits_pages);
	if (!exits)
		return ring_failure();
	return join(site, wiring, group, exits_attributes(plan),
		    (struct member){ .role = COUNTER_EXITS, leader, exits });
}

static bool counts_on(const struct event_spec *event, int32_t cpu)
{
	return !event->unavailable && !event->is_wait &&
	       (cpu == ANY_CPU || cpu_list_holds(event->cpus, cpu));
}

static struct error *open_group(struct site *site, struct wiring *wiring, uint32_t leader,
				const struct core_kind *kind, bool is_twin)
{
	const struct plan *plan = wiring->plan;
	vector_push(&site->groups, (struct group){ .is_twin = is_twin });
	struct group *group = vector_last(&site->groups);
	wiring->instances_made++;
	for (uint32_t nth = 0; nth < event_list_group_end(&plan->list, leader) - leader; nth++) {
		uint32_t index = event_list_opened(&plan->list, leader, nth);
		if (!counts_on(&plan->list.events.items[index], site->place.cpu))
			continue;
		struct perf_event_attr attr = event_attributes(plan, index, kind);
		attr.enable_on_exec = !nth && wiring->start_at_exec;
		struct channel *channel = attr.sample_period ? site->samples : NULL;
		TRY(join(site, wiring, group, attr,
			 (struct member){ .role = COUNTER_EVENT, index, channel }));
	}
	return join_helpers(site, wiring, group);
}

/* Whether a site needs the group for this kind of core. */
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

static struct error *open_for_each_kind(struct site *site, struct wiring *wiring, uint32_t leader)
{
	const struct plan *plan = wiring->plan;
	bool opened = false;
	vector_for_each(kind, &plan->core_kinds) {
		if (!needs_kind(plan, leader, site->place.cpu, kind))
			continue;
		TRY(open_group(site, wiring, leader, kind, opened));
		opened = true;
	}
	return opened ? NULL : open_group(site, wiring, leader, NULL, false);
}

/*
 * Before Linux 6.2 a task's software events have a clock of their own, which runs on while its
 * hardware events are switched or torn down; short tasks would seem multiplexed. A hardware member
 * moves its leader to the other clock for good, and once closed it holds no counter.
 */
static void move_reference_to_hardware(const struct site *site, const struct plan *plan)
{
	for (uint32_t index = 0; index < plan->list.events.count; index++) {
		const struct event_spec *event = &plan->list.events.items[index];
		if (!event->hardware || !counts_on(event, site->place.cpu))
			continue;
		struct perf_event_attr attr =
			event_attributes(plan, index, plan_kind_of_cpu(plan, site->place.cpu));
		AUTO_CLOSE int fd =
			open_event(&attr, site->place, site->reference.members.items->fd);
		if (fd >= 0)
			return;
	}
}

struct error *site_open_groups(struct site *site, struct wiring *wiring)
{
	const struct plan *plan = wiring->plan;
	bool has_hardware = false;
	for (uint32_t leader = 0; leader < plan->list.events.count;
	     leader = event_list_group_end(&plan->list, leader)) {
		has_hardware |= plan_group_has_hardware(plan, leader);
		if (counts_on(&plan->list.events.items[leader], site->place.cpu))
			TRY(open_for_each_kind(site, wiring, leader));
	}
	/* The enabled time of such a group also grows while its task runs on other CPUs. */
	if (!has_hardware || plan->way != WAY_INHERITED || site->place.cpu == ANY_CPU)
		return NULL;
	struct perf_event_attr attr = reference_attributes(plan);
	attr.enable_on_exec = wiring->start_at_exec;
	if (!group_join(&site->reference, &attr, site->place, (struct member){ 0 }))
		return open_failure("task-clock", &attr, site->place);
	move_reference_to_hardware(site, plan);
	return NULL;
}

struct error *site_open_side_band(struct site *site, struct wiring *wiring, struct channel *channel,
				  bool start_at_exec)
{
	struct perf_event_attr attr = side_band_attributes(wiring->plan);
	attr.enable_on_exec = start_at_exec;
	return join(site, wiring, &site->side_band, attr,
		    (struct member){ .role = COUNTER_SIDE_BAND, .channel = channel });
}

struct error *site_open_waits(struct site *site, struct wiring *wiring, struct channel *switches,
			      struct channel *stacks)
{
	const struct target *target = wiring->plan->target;
	bool is_measured = id_vector_holds(&target->cpus, site->place.cpu);
	struct perf_event_attr attr = wait_attributes(wiring->plan);
	attr.enable_on_exec = wiring->start_at_exec;
	TRY(join(site, wiring, &site->waits, attr,
		 (struct member){ .role = is_measured ? COUNTER_WAITS : COUNTER_WAIT_ENDS,
				  .channel = switches }));
	if (is_measured)
		wiring->waits_id = site->waits.members.items->id;
	if (!stacks)
		return NULL;
	attr = wait_stack_attributes(wiring->plan);
	attr.enable_on_exec = wiring->start_at_exec;
	return join(site, wiring, &site->wait_stacks, attr,
		    (struct member){ .role = COUNTER_WAIT_STACKS, .channel = stacks });
}

struct error *site_open_wakings(struct site *site, struct wiring *wiring, struct channel *switches)
{
	/* No exec of a task would start an event of a CPU. */
	struct perf_event_attr attr = waking_attributes(wiring->plan);
	attr.disabled = !wiring->start_at_exec;
	return join(site, wiring, &site->waits, attr,
		    (struct member){ .role = COUNTER_WAIT_ENDS, .channel = switches });
}

void site_enable(const struct site *site, bool enabled)
{
	group_enable(&site->wait_stacks, enabled);
	group_enable(&site->waits, enabled);
	/* The reference runs within the groups' time, so that full coverage reads as full. */
	if (!enabled)
		group_enable(&site->reference, false);
	vector_for_each(group, &site->groups)
		group_enable(group, enabled);
	if (enabled)
		group_enable(&site->reference, true);
}

/* An event of one kind of core is not expected to run on another. */
static struct error *read_reference(const struct site *site, const struct plan *plan,
				    struct event_total *totals)
{
	struct kernel_values values;
	TRY(group_read(&site->reference, &values));
	const struct event_spec *events = plan->list.events.items;
	for (uint32_t index = 0; index < plan->list.events.count; index++) {
		uint32_t leader = events[index].leader;
		if (plan_group_has_hardware(plan, leader) &&
		    counts_on(&events[leader], site->place.cpu) &&
		    counts_on(&events[index], site->place.cpu))
			totals[index].expected_ns += values.running_ns;
	}
	return NULL;
}

struct error *site_read(const struct site *site, const struct plan *plan,
			struct event_total *totals)
{
	struct kernel_values values;
	bool has_reference = site->reference.members.count;
	if (has_reference)
		TRY(read_reference(site, plan, totals));
	vector_for_each(group, &site->groups) {
		TRY(group_read(group, &values));
		uint64_t expected_ns = values.running_ns;
		uint32_t leader = leader_of(plan, group)->event;
		/* Its time on other kinds of core cannot be told from a wait for its turn. */
		bool is_often_absent = site->place.cpu == ANY_CPU &&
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

struct error *site_conclude(const struct site *site, const struct wiring *wiring)
{
	struct kernel_record record = made_record(PERF_RECORD_READ, 0, monotonic_ns());
	const struct group *helpers[] = { &site->side_band, &site->waits, &site->wait_stacks };
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		if (!helpers[i]->members.count)
			continue;
		TRY(group_read(helpers[i], &record.values));
		group_count_losses(helpers[i], &record.values);
	}
	record.pid = site->pid;
	record.tid = site->pid == UNKNOWN_ID ? UNKNOWN_ID : site->place.task;
	vector_for_each(group, &site->groups) {
		TRY(group_read(group, &record.values));
		group_count_losses(group, &record.values);
		record.id = leader_of(wiring->plan, group)->id;
		if (wiring->plan->way != WAY_INHERITED && wiring->plan->purpose != PURPOSE_TOTALS)
			pump_add_run(wiring->pump, run_of_record(&record, site->samples->number));
	}
	return NULL;
}
