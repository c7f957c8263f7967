#include "record/session/open_events.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "record/session/attributes.h"
#include "record/session/ring_sizes.h"

enum {
	WAIT_STACKS_FACTOR = 4,
	SIDE_BYTES = 256 << 10,
	/* Each attach point needs a ring for exits, which an attached process of many threads
	 * cannot have.
	 */
	ATTACHED_SITES_WITH_EXITS_MAX = 64,
	SPARE_DESCRIPTORS = 64,
	/* The Nth living thread gets at most an Nth of one such part. */
	LOCK_LIMIT_PARTS = 6,
	SAMPLES_IN_RING_MIN = 8,
	/* With -g, that many living threads share half of the limit, for their copies of stacks. */
	THREADS_WITH_STACKS = 16,
};

void open_events_init(struct open_events *open_events, const struct plan *plan, struct pump *pump)
{
	const struct target *target = plan->target;
	*open_events = (struct open_events){ .open_context = { plan, pump } };
	open_events->open_context.start_at_exec = target_starts_at_exec(target);
	vector_resize(&open_events->ended, plan->list.events.count);
}

static void close_all(struct open_events *open_events)
{
	vector_for_each(point, &open_events->points)
		attach_point_deinit(point);
	vector_deinit(&open_events->points);
	vector_for_each(channel, &open_events->open_context.channels)
		channel_destroy(*channel);
	vector_deinit(&open_events->open_context.channels);
	vector_deinit(&open_events->samples);
	vector_deinit(&open_events->side_bands);
	vector_deinit(&open_events->switches);
	vector_deinit(&open_events->wait_stacks);
}

void open_events_deinit(struct open_events *open_events)
{
	close_all(open_events);
	vector_deinit(&open_events->ended);
}

static uint64_t halved(uint64_t pages, uint32_t halvings)
{
	return MAX(pages >> halvings, UINT64_C(1));
}

/* Sizes are in bytes, as a page has 64 KiB on some machines. */
static uint64_t pages_of(uint64_t bytes)
{
	return bytes / (uint64_t)getpagesize();
}

static uint64_t side_pages(const struct open_events *open_events)
{
	/* With -g, rings of samples first give up what they got for stacks, as copies can shrink.
	 */
	const struct plan *plan = open_events->open_context.plan;
	bool yields = plan->call_graph == CALL_GRAPH_JOINED && !plan->ring_pages &&
		      plan->attach_mode != ATTACH_PER_THREAD;
	uint64_t factor = yields ? dense_ring_bytes(plan) / usual_ring_bytes(plan) : 1;
	return halved(pages_of(SIDE_BYTES),
		      subtract_or_zero(open_events->halvings, __builtin_ctzll(factor)));
}

uint64_t open_events_sample_pages(const struct open_events *open_events)
{
	const struct plan *plan = open_events->open_context.plan;
	/* Without samples, a thread's ring serves only to tell of its end. */
	return plan->purpose == PURPOSE_TOTALS
		       ? 1
		       : halved(plan->ring_pages ?: pages_of(dense_ring_bytes(plan)),
				open_events->halvings);
}

/* Maps can change on any CPU, whichever ones are measured. */
static struct error *open_rings(struct open_events *open_events)
{
	const struct plan *plan = open_events->open_context.plan;
	vector_resize(&open_events->samples, plan->description.cpu_count);
	vector_resize(&open_events->side_bands, plan->description.cpu_count);
	if (plan->purpose != PURPOSE_PROFILE && !plan->heap.table)
		return NULL;
	vector_for_each(cpu, &plan->target->online_cpus) {
		struct place place = { OWN_TASK, *cpu };
		open_events->side_bands.items[*cpu] =
			open_context_add_channel(&open_events->open_context, LOST_MAPS_AND_TASKS,
						 place, side_pages(open_events));
		if (!open_events->side_bands.items[*cpu])
			return ring_failure();
		if (plan->attach_mode == ATTACH_PER_THREAD || plan->purpose != PURPOSE_PROFILE ||
		    !id_vector_holds(&plan->target->cpus, *cpu))
			continue;
		open_events->samples.items[*cpu] =
			open_context_add_channel(&open_events->open_context, LOST_SAMPLES, place,
						 open_events_sample_pages(open_events));
		if (!open_events->samples.items[*cpu])
			return ring_failure();
	}
	return NULL;
}

static struct attach_point *add_point(struct open_events *open_events, struct place place)
{
	vector_push(&open_events->points, (struct attach_point){ place, UNKNOWN_ID });
	return vector_last(&open_events->points);
}

/* Switches have rings of their own, so that a loss of stacks loses no time. */
static struct error *open_wait_rings(struct open_events *open_events)
{
	const struct plan *plan = open_events->open_context.plan;
	uint64_t pages = halved(MAX(plan->ring_pages, pages_of(usual_ring_bytes(plan))),
				open_events->halvings);
	uint64_t stack_pages =
		call_graph_uses_dwarf(plan->call_graph) ? pages * WAIT_STACKS_FACTOR : pages;
	vector_resize(&open_events->switches, plan->description.cpu_count);
	vector_resize(&open_events->wait_stacks, plan->description.cpu_count);
	vector_for_each(cpu, &plan->target->online_cpus) {
		struct place place = { OWN_TASK, *cpu };
		struct channel *switches = open_context_add_channel(&open_events->open_context,
								    LOST_SWITCHES, place, pages);
		if (!switches)
			return ring_failure();
		switches->sleepers = open_events->open_context.sleepers;
		open_events->switches.items[*cpu] = switches;
		if (plan->waking_id)
			TRY(attach_point_open_wakings(
				add_point(open_events, (struct place){ ANY_TASK, *cpu }),
				&open_events->open_context, switches));
		if (!plan->switch_id || !id_vector_holds(&plan->target->cpus, *cpu))
			continue;
		open_events->wait_stacks.items[*cpu] = open_context_add_channel(
			&open_events->open_context, LOST_WAIT_STACKS, place, stack_pages);
		if (!open_events->wait_stacks.items[*cpu])
			return ring_failure();
	}
	return NULL;
}

/* A wait may end on any CPU, whichever ones are measured. */
static struct error *open_waits(struct open_events *open_events, int32_t task)
{
	const struct plan *plan = open_events->open_context.plan;
	vector_for_each(cpu, &plan->target->online_cpus) {
		struct place place = plan->attach_mode == ATTACH_PER_CPU
					     ? target_place_on(plan->target, *cpu)
					     : (struct place){ task, *cpu };
		if (plan->off_cpu)
			TRY(attach_point_open_waits(add_point(open_events, place),
						    &open_events->open_context,
						    open_events->switches.items[*cpu],
						    open_events->wait_stacks.items[*cpu]));
	}
	return NULL;
}

static struct error *open_on_each_cpu(struct open_events *open_events, int32_t task)
{
	const struct plan *plan = open_events->open_context.plan;
	const struct target *target = plan->target;
	vector_for_each(cpu, &target->online_cpus) {
		struct attach_point *point = add_point(open_events, (struct place){ task, *cpu });
		if (open_events->side_bands.items[*cpu])
			TRY(attach_point_open_side_band(point, &open_events->open_context,
							open_events->side_bands.items[*cpu],
							target->kind == TARGET_COMMAND));
		if (plan_follows_tasks(plan) || !id_vector_holds(&target->cpus, *cpu))
			continue;
		if (plan->attach_mode == ATTACH_PER_CPU)
			point->place = target_place_on(target, *cpu);
		point->samples = open_events->samples.items[*cpu];
		TRY(attach_point_open_groups(point, &open_events->open_context));
	}
	return NULL;
}

static void close_points_from(struct open_events *open_events, size_t first)
{
	while (open_events->points.count > first)
		attach_point_deinit(&open_events->points.items[--open_events->points.count]);
}

static struct error *unless_gone(struct error *error)
{
	if (!error || error->os_error != ESRCH)
		return error;
	error_destroy(error);
	return NULL;
}

static struct error *open_task(struct open_events *open_events, int32_t task)
{
	const struct plan *plan = open_events->open_context.plan;
	bool on_any_cpu = plan->attach_mode == ATTACH_INHERITED && plan_follows_tasks(plan);
	size_t first = open_events->points.count;
	struct error *error =
		on_any_cpu ? attach_point_open_groups(
				     add_point(open_events, (struct place){ task, ANY_CPU }),
				     &open_events->open_context)
			   : open_on_each_cpu(open_events, task);
	/* The heap needs to hear of execs and exits, even where nothing is sampled. */
	if (on_any_cpu && plan->heap.table)
		error = error ?: open_on_each_cpu(open_events, task);
	error = error ?: open_waits(open_events, task);
	if (error)
		close_points_from(open_events, first);
	return unless_gone(error);
}

static struct error *open_once(struct open_events *open_events, const id_vector *tasks)
{
	const struct plan *plan = open_events->open_context.plan;
	close_all(open_events);
	bool few_sites = tasks->count == 1 ||
			 tasks->count * plan->target->cpus.count <= ATTACHED_SITES_WITH_EXITS_MAX;
	open_events->open_context.exits_pages =
		plan->exit_records && few_sites ? side_pages(open_events) : 0;
	TRY(open_rings(open_events));
	if (plan->off_cpu)
		TRY(open_wait_rings(open_events));
	if (plan->attach_mode == ATTACH_PER_CPU)
		return open_on_each_cpu(open_events, ANY_TASK) ?: open_waits(open_events, ANY_TASK);
	vector_for_each(task, tasks)
		TRY(open_task(open_events, *task));
	return NULL;
}

static struct error *with_remedy(struct error *error, const struct open_events *open_events,
				 size_t points)
{
	if (error && error->os_error == ENOMEM)
		return error_append(
			error,
			"; the limit on locked memory is used up. Raise it with "
			"'ulimit -l', or 'sudo sysctl kernel.perf_event_mlock_kb=N', or ask for "
			"smaller rings (-m)");
	if (!error || error->os_error != EMFILE)
		return error;
	const struct plan *plan = open_events->open_context.plan;
	size_t each = 4; /* the side band, the reference and two rings */
	for (uint32_t index = 0; index < plan->list.events.count; index++) {
		const struct event_spec *event = &plan->list.events.items[index];
		each += event->leader == index ? 3 : 1 + (event->needs_tick && !event->may_head);
	}
	AUTO_FREE char *growth = xasprintf(" so far, and %zu for each further thread", each);
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	return error_append(error,
			    "; the limit is %llu, and up to %zu are needed%s. Raise it with "
			    "'ulimit -n', or count fewer events",
			    (unsigned long long)limit.rlim_cur, points * each + SPARE_DESCRIPTORS,
			    plan->attach_mode == ATTACH_PER_THREAD ? growth : "");
}

struct error *open_events_open(struct open_events *open_events, const id_vector *tasks)
{
	struct error *error;
	while ((error = open_once(open_events, tasks)) && error->os_error == ENOMEM &&
	       (open_events_sample_pages(open_events) > 1 || side_pages(open_events) > 1)) {
		error_destroy(error);
		open_events->halvings++;
	}
	return with_remedy(error, open_events,
			   MAX(tasks->count, (size_t)1) *
				   open_events->open_context.plan->target->online_cpus.count);
}

/* An ordinary user may lock little memory, and nobody knows how many threads are yet to come. */
static uint64_t thread_pages(const struct open_events *open_events)
{
	const struct plan *plan = open_events->open_context.plan;
	uint64_t pages = open_events_sample_pages(open_events), threads = 0;
	if (plan->ring_pages)
		return pages;
	vector_for_each(point, &open_events->points)
		threads += point->pid != UNKNOWN_ID;
	if (threads > THREADS_WITH_STACKS)
		pages = MIN(pages, pages_of(sample_ring_bytes(plan)));
	struct rlimit limit;
	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit))
		return pages;
	uint64_t share = pages_of(limit.rlim_cur) / LOCK_LIMIT_PARTS / MAX(threads, UINT64_C(1));
	uint64_t least = SAMPLES_IN_RING_MIN * (sample_bytes_max(plan) + plan->stack_bytes);
	if (plan->call_graph == CALL_GRAPH_JOINED && !plan->markers.events.count) {
		share = threads <= THREADS_WITH_STACKS
				? pages_of(limit.rlim_cur) / 2 / THREADS_WITH_STACKS
				: share / 2;
		least = 0;
	} else if (plan->call_graph == CALL_GRAPH_JOINED) {
		least = SAMPLES_IN_RING_MIN * sample_bytes_max(plan);
	}
	while (pages > MAX(share, pages_of(least) + 1))
		pages /= 2;
	return pages;
}

static struct error *open_thread(struct open_events *open_events, struct attach_point *point)
{
	uint64_t pages = thread_pages(open_events);
	do
		point->samples = open_context_add_channel(&open_events->open_context, LOST_SAMPLES,
							  point->place, pages);
	while (!point->samples && errno == EPERM && (pages /= 2));
	if (!point->samples && errno == ENODEV)
		errno = ESRCH;
	if (!point->samples && errno == EACCES) {
		struct perf_event_attr attr = dummy_attributes();
		AUTO_FREE char *why = explain_refusal(EACCES, &attr, point->place);
		return error_failure("cannot measure thread %d: %s", point->place.task, why);
	}
	return point->samples ? attach_point_open_groups(point, &open_events->open_context)
			      : ring_failure();
}

static void remove_thread(struct open_events *open_events, struct attach_point *point)
{
	attach_point_deinit(point);
	open_context_remove_channel(&open_events->open_context, point->samples);
	*point = open_events->points.items[--open_events->points.count];
}

struct error *open_events_add_thread(struct open_events *open_events, int32_t pid, int32_t tid,
				     bool stops, const struct channel **samples)
{
	struct attach_point *point = add_point(open_events, (struct place){ tid, ANY_CPU });
	point->pid = pid;
	point->stops = stops;
	struct error *error = open_thread(open_events, point);
	*samples = error ? NULL : point->samples;
	open_events->open_context.start_at_exec = false;
	if (error)
		remove_thread(open_events, point);
	else if (open_events->counting)
		attach_point_enable(point, true);
	return with_remedy(unless_gone(error), open_events, open_events->points.count + 1);
}

const struct channel *open_events_samples_of(const struct open_events *open_events, int32_t tid)
{
	const struct channel *latest = NULL;
	vector_for_each(point, &open_events->points)
		if (point->pid != UNKNOWN_ID && point->place.task == tid &&
		    (!latest || point->samples->number > latest->number))
			latest = point->samples;
	return latest;
}

static void allow_stops(const struct group *group, int32_t tid, bool allowed)
{
	vector_for_each(member, &group->members)
		if (member->stops_thread)
			signal_at_samples(member->fd, tid, allowed);
}

void open_events_allow_stops(const struct open_events *open_events, const struct channel *samples,
			     bool allowed)
{
	vector_for_each(point, &open_events->points) {
		if (point->samples != samples)
			continue;
		vector_for_each(group, &point->groups)
			allow_stops(group, point->place.task, allowed);
		vector_for_each(sampler, &point->samplers)
			allow_stops(sampler, point->place.task, allowed);
	}
}

void open_events_rename_thread(struct open_events *open_events, int32_t old_tid, int32_t new_tid)
{
	vector_for_each(point, &open_events->points)
		if (point->pid != UNKNOWN_ID && point->place.task == old_tid) {
			point->former_tid = old_tid == new_tid ? point->former_tid : old_tid;
			point->place.task = new_tid;
		}
}

static struct error *end_thread(struct open_events *open_events, struct attach_point *point)
{
	const struct plan *plan = open_events->open_context.plan;
	if (open_events->open_context.pump) {
		channel_drain(point->samples, sample_bytes_max(plan),
			      open_events->open_context.pump);
		TRY(attach_point_conclude(point, &open_events->open_context));
		channel_report_last_loss(point->samples, plan->features.lost_counts,
					 open_events->open_context.pump);
	}
	if (plan->purpose == PURPOSE_PROFILE) {
		struct kernel_record record = made_record(
			RECORD_RING_CLOSED, point->samples->any_counter_id, monotonic_ns());
		pump_add_run(open_events->open_context.pump,
			     run_of_record(&record, point->samples->number));
	}
	return attach_point_read(point, plan, open_events->ended.items);
}

struct error *open_events_end_thread(struct open_events *open_events, const struct channel *samples)
{
	vector_for_each(point, &open_events->points) {
		if (point->pid == UNKNOWN_ID || point->samples != samples)
			continue;
		struct error *error = end_thread(open_events, point);
		remove_thread(open_events, point);
		return error;
	}
	return NULL;
}

uint64_t open_events_side_band_id(const struct open_events *open_events)
{
	vector_for_each(point, &open_events->points)
		if (point->side_band.members.count)
			return point->side_band.members.items->id;
	return 0;
}

uint64_t open_events_enable_side_band(const struct open_events *open_events)
{
	vector_for_each(point, &open_events->points)
		group_enable(&point->side_band, true);
	return open_events_side_band_id(open_events);
}

void open_events_enable(struct open_events *open_events, bool enabled)
{
	open_events->counting = enabled;
	open_events->may_have_stragglers =
		open_events->open_context.plan->attach_mode == ATTACH_INHERITED;
	vector_for_each(point, &open_events->points)
		attach_point_enable(point, enabled);
}

void open_events_catch_stragglers(struct open_events *open_events)
{
	if (!open_events->may_have_stragglers)
		return;
	open_events->may_have_stragglers = false;
	vector_for_each(point, &open_events->points)
		attach_point_enable_counts(point, open_events->counting);
}

void open_events_sample_switches(const struct open_events *open_events, bool uninterruptible,
				 bool enabled)
{
	vector_for_each(point, &open_events->points)
		group_enable(uninterruptible ? &point->kernel_waits : &point->wait_stacks, enabled);
}

void open_events_drain_tasks(struct open_events *open_events)
{
	vector_for_each(channel, &open_events->open_context.channels)
		if ((*channel)->carries == LOST_MAPS_AND_TASKS || (*channel)->carries == LOST_EXITS)
			channel_drain(*channel, sample_bytes_max(open_events->open_context.plan),
				      open_events->open_context.pump);
}

void open_events_drain(struct open_events *open_events)
{
	uint64_t longest = sample_bytes_max(open_events->open_context.plan);
	struct heap_table *heap = open_events->open_context.plan->heap.table;
	uint64_t heap_samples = heap ? HEAP_LOAD(heap->samples) : 0;
	vector_for_each(channel, &open_events->open_context.channels)
		channel_drain(*channel, longest, open_events->open_context.pump);
	if (heap)
		HEAP_STORE(heap->drained_samples, heap_samples);
}

struct error *open_events_read(const struct open_events *open_events, int32_t cpu,
			       struct event_total *totals)
{
	for (size_t event = 0; event < open_events->ended.count; event++)
		totals[event] = cpu == ANY_CPU ? open_events->ended.items[event]
					       : (struct event_total){ 0 };
	vector_for_each(point, &open_events->points)
		if (cpu == ANY_CPU || point->place.cpu == cpu)
			TRY(attach_point_read(point, open_events->open_context.plan, totals));
	return NULL;
}

struct error *open_events_conclude(struct open_events *open_events)
{
	open_events_drain(open_events);
	vector_for_each(point, &open_events->points)
		TRY(attach_point_conclude(point, &open_events->open_context));
	vector_for_each(channel, &open_events->open_context.channels)
		channel_report_last_loss(*channel,
					 open_events->open_context.plan->features.lost_counts,
					 open_events->open_context.pump);
	return NULL;
}
