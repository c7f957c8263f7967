#include "record/session/rig.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "record/session/attributes.h"

enum {
	/* Samples get this much in all, within these bounds for each CPU. */
	SAMPLE_BYTES_IN_ALL = 16 << 20,
	SAMPLE_BYTES_MIN = 512 << 10,
	SAMPLE_BYTES_MAX = 2 << 20,
	THREAD_BYTES = 128 << 10,
	DWARF_RING_FACTOR = 8, /* as each sample holds a copy of the stack; also for markers */
	WAIT_STACKS_FACTOR = 4,
	SIDE_BYTES = 256 << 10,
	/* Each site needs a ring for exits, which an attached process of many threads cannot have.
	 */
	ATTACHED_SITES_WITH_EXITS_MAX = 64,
	SPARE_DESCRIPTORS = 64,
	/* The Nth living thread gets at most an Nth of one such part. */
	LOCK_LIMIT_PARTS = 6,
	SAMPLES_IN_RING_MIN = 8,
};

void rig_init(struct rig *rig, const struct plan *plan, struct pump *pump)
{
	const struct target *target = plan->target;
	*rig = (struct rig){ .wiring = { plan, pump } };
	rig->wiring.start_at_exec = target_starts_at_exec(target);
	vector_resize(&rig->ended, plan->list.events.count);
}

static void close_all(struct rig *rig)
{
	vector_for_each(site, &rig->sites)
		site_deinit(site);
	vector_deinit(&rig->sites);
	vector_for_each(channel, &rig->wiring.channels)
		channel_destroy(*channel);
	vector_deinit(&rig->wiring.channels);
	vector_deinit(&rig->samples);
	vector_deinit(&rig->side_bands);
	vector_deinit(&rig->switches);
	vector_deinit(&rig->wait_stacks);
}

void rig_deinit(struct rig *rig)
{
	close_all(rig);
	vector_deinit(&rig->ended);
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

static uint64_t side_pages(const struct rig *rig)
{
	return halved(pages_of(SIDE_BYTES), rig->halvings);
}

static uint64_t usual_ring_bytes(const struct plan *plan)
{
	uint64_t bytes = SAMPLE_BYTES_MAX;
	while (bytes > SAMPLE_BYTES_MIN && bytes * plan->target->cpus.count > SAMPLE_BYTES_IN_ALL)
		bytes /= 2;
	return bytes;
}

uint64_t rig_sample_pages(const struct rig *rig)
{
	const struct plan *plan = rig->wiring.plan;
	uint64_t bytes = plan->way == WAY_PER_THREAD ? THREAD_BYTES : usual_ring_bytes(plan);
	if (plan->call_graph == CALL_GRAPH_DWARF || plan->markers.events.count)
		bytes *= DWARF_RING_FACTOR;
	/* Without samples, a thread's ring serves only to tell of its end. */
	return plan->purpose == PURPOSE_TOTALS
		       ? 1
		       : halved(plan->ring_pages ?: pages_of(bytes), rig->halvings);
}

/* Maps can change on any CPU, whichever ones are measured. */
static struct error *open_rings(struct rig *rig)
{
	const struct plan *plan = rig->wiring.plan;
	vector_resize(&rig->samples, plan->description.cpu_count);
	vector_resize(&rig->side_bands, plan->description.cpu_count);
	if (plan->purpose != PURPOSE_PROFILE)
		return NULL;
	vector_for_each(cpu, &plan->target->online_cpus) {
		struct place place = { OWN_TASK, *cpu };
		rig->side_bands.items[*cpu] = wiring_add_channel(&rig->wiring, LOST_MAPS_AND_TASKS,
								 place, side_pages(rig));
		if (!rig->side_bands.items[*cpu])
			return ring_failure();
		if (plan->way == WAY_PER_THREAD || !id_vector_holds(&plan->target->cpus, *cpu))
			continue;
		rig->samples.items[*cpu] = wiring_add_channel(&rig->wiring, LOST_SAMPLES, place,
							      rig_sample_pages(rig));
		if (!rig->samples.items[*cpu])
			return ring_failure();
	}
	return NULL;
}

static struct site *add_site(struct rig *rig, struct place place)
{
	vector_push(&rig->sites, (struct site){ place, UNKNOWN_ID });
	return vector_last(&rig->sites);
}

/* Switches have rings of their own, so that a loss of stacks loses no time. */
static struct error *open_wait_rings(struct rig *rig)
{
	const struct plan *plan = rig->wiring.plan;
	uint64_t pages =
		halved(MAX(plan->ring_pages, pages_of(usual_ring_bytes(plan))), rig->halvings);
	uint64_t stack_pages =
		plan->call_graph == CALL_GRAPH_DWARF ? pages * WAIT_STACKS_FACTOR : pages;
	vector_resize(&rig->switches, plan->description.cpu_count);
	vector_resize(&rig->wait_stacks, plan->description.cpu_count);
	vector_for_each(cpu, &plan->target->online_cpus) {
		struct place place = { OWN_TASK, *cpu };
		struct channel *switches =
			wiring_add_channel(&rig->wiring, LOST_SWITCHES, place, pages);
		if (!switches)
			return ring_failure();
		switches->sleepers = rig->wiring.sleepers;
		rig->switches.items[*cpu] = switches;
		if (plan->waking_id)
			TRY(site_open_wakings(add_site(rig, (struct place){ ANY_TASK, *cpu }),
					      &rig->wiring, switches));
		if (!plan->switch_id || !id_vector_holds(&plan->target->cpus, *cpu))
			continue;
		rig->wait_stacks.items[*cpu] =
			wiring_add_channel(&rig->wiring, LOST_WAIT_STACKS, place, stack_pages);
		if (!rig->wait_stacks.items[*cpu])
			return ring_failure();
	}
	return NULL;
}

/* A wait may end on any CPU, whichever ones are measured. */
static struct error *open_waits(struct rig *rig, int32_t task)
{
	const struct plan *plan = rig->wiring.plan;
	vector_for_each(cpu, &plan->target->online_cpus) {
		struct place place = plan->way == WAY_PER_CPU ? target_place_on(plan->target, *cpu)
							      : (struct place){ task, *cpu };
		if (plan->off_cpu)
			TRY(site_open_waits(add_site(rig, place), &rig->wiring,
					    rig->switches.items[*cpu],
					    rig->wait_stacks.items[*cpu]));
	}
	return NULL;
}

static struct error *open_on_each_cpu(struct rig *rig, int32_t task)
{
	const struct plan *plan = rig->wiring.plan;
	const struct target *target = plan->target;
	vector_for_each(cpu, &target->online_cpus) {
		struct site *site = add_site(rig, (struct place){ task, *cpu });
		if (rig->side_bands.items[*cpu])
			TRY(site_open_side_band(site, &rig->wiring, rig->side_bands.items[*cpu],
						target->kind == TARGET_COMMAND));
		if (plan->way == WAY_PER_THREAD || !id_vector_holds(&target->cpus, *cpu))
			continue;
		if (plan->way == WAY_PER_CPU)
			site->place = target_place_on(target, *cpu);
		site->samples = rig->samples.items[*cpu];
		TRY(site_open_groups(site, &rig->wiring));
	}
	return NULL;
}

static void close_sites_from(struct rig *rig, size_t first)
{
	while (rig->sites.count > first)
		site_deinit(&rig->sites.items[--rig->sites.count]);
}

static struct error *unless_gone(struct error *error)
{
	if (!error || error->os_error != ESRCH)
		return error;
	error_destroy(error);
	return NULL;
}

static struct error *open_task(struct rig *rig, int32_t task)
{
	const struct plan *plan = rig->wiring.plan;
	bool on_any_cpu = plan->way == WAY_INHERITED && plan->purpose == PURPOSE_TOTALS &&
			  !plan->totals_by_cpu;
	size_t first = rig->sites.count;
	struct error *error =
		on_any_cpu ? site_open_groups(add_site(rig, (struct place){ task, ANY_CPU }),
					      &rig->wiring)
			   : open_on_each_cpu(rig, task);
	error = error ?: open_waits(rig, task);
	if (error)
		close_sites_from(rig, first);
	return unless_gone(error);
}

static struct error *open_once(struct rig *rig, const id_vector *tasks)
{
	const struct plan *plan = rig->wiring.plan;
	close_all(rig);
	bool few_sites = tasks->count == 1 ||
			 tasks->count * plan->target->cpus.count <= ATTACHED_SITES_WITH_EXITS_MAX;
	rig->wiring.exits_pages = plan->exit_records && few_sites ? side_pages(rig) : 0;
	TRY(open_rings(rig));
	if (plan->off_cpu)
		TRY(open_wait_rings(rig));
	if (plan->way == WAY_PER_CPU)
		return open_on_each_cpu(rig, ANY_TASK) ?: open_waits(rig, ANY_TASK);
	vector_for_each(task, tasks)
		TRY(open_task(rig, *task));
	return NULL;
}

static struct error *with_remedy(struct error *error, const struct rig *rig, size_t sites)
{
	if (error && error->os_error == ENOMEM)
		return error_append(
			error,
			"; the limit on locked memory is used up. Raise it with "
			"'ulimit -l', or 'sudo sysctl kernel.perf_event_mlock_kb=N', or ask for "
			"smaller rings (-m)");
	if (!error || error->os_error != EMFILE)
		return error;
	const struct plan *plan = rig->wiring.plan;
	size_t each = 4; /* the side band, the reference and two rings */
	for (uint32_t index = 0; index < plan->list.events.count; index++)
		each += plan->list.events.items[index].leader == index ? 3 : 1;
	AUTO_FREE char *growth = xasprintf(" so far, and %zu for each further thread", each);
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	return error_append(error,
			    "; the limit is %llu, and up to %zu are needed%s. Raise it with "
			    "'ulimit -n', or count fewer events",
			    (unsigned long long)limit.rlim_cur, sites * each + SPARE_DESCRIPTORS,
			    plan->way == WAY_PER_THREAD ? growth : "");
}

struct error *rig_open(struct rig *rig, const id_vector *tasks)
{
	struct error *error;
	while ((error = open_once(rig, tasks)) && error->os_error == ENOMEM &&
	       (rig_sample_pages(rig) > 1 || side_pages(rig) > 1)) {
		error_destroy(error);
		rig->halvings++;
	}
	return with_remedy(error, rig,
			   MAX(tasks->count, (size_t)1) *
				   rig->wiring.plan->target->online_cpus.count);
}

/* An ordinary user may lock little memory, and nobody knows how many threads are yet to come. */
static uint64_t thread_pages(const struct rig *rig)
{
	const struct plan *plan = rig->wiring.plan;
	uint64_t pages = rig_sample_pages(rig), threads = 0;
	struct rlimit limit;
	if (plan->ring_pages || !geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit))
		return pages;
	vector_for_each(site, &rig->sites)
		threads += site->pid != UNKNOWN_ID;
	uint64_t share = pages_of(limit.rlim_cur) / LOCK_LIMIT_PARTS / MAX(threads, UINT64_C(1));
	while (pages > MAX(share, pages_of(SAMPLES_IN_RING_MIN * sample_bytes_max(plan)) + 1))
		pages /= 2;
	return pages;
}

static struct error *open_thread(struct rig *rig, struct site *site)
{
	uint64_t pages = thread_pages(rig);
	do
		site->samples = wiring_add_channel(&rig->wiring, LOST_SAMPLES, site->place, pages);
	while (!site->samples && errno == EPERM && (pages /= 2));
	if (!site->samples && errno == ENODEV)
		errno = ESRCH;
	if (!site->samples && errno == EACCES) {
		struct perf_event_attr attr = dummy_attributes();
		AUTO_FREE char *why = explain_refusal(EACCES, &attr, site->place);
		return error_failure("cannot measure thread %d: %s", site->place.task, why);
	}
	return site->samples ? site_open_groups(site, &rig->wiring) : ring_failure();
}

static void remove_thread(struct rig *rig, struct site *site)
{
	site_deinit(site);
	wiring_remove_channel(&rig->wiring, site->samples);
	*site = rig->sites.items[--rig->sites.count];
}

struct error *rig_add_thread(struct rig *rig, int32_t pid, int32_t tid)
{
	struct site *site = add_site(rig, (struct place){ tid, ANY_CPU });
	site->pid = pid;
	struct error *error = open_thread(rig, site);
	rig->wiring.start_at_exec = false;
	if (error)
		remove_thread(rig, site);
	else if (rig->counting)
		site_enable(site, true);
	return with_remedy(unless_gone(error), rig, rig->sites.count + 1);
}

void rig_rename_thread(struct rig *rig, int32_t old_tid, int32_t new_tid)
{
	vector_for_each(site, &rig->sites)
		if (site->pid != UNKNOWN_ID && site->place.task == old_tid)
			site->place.task = new_tid;
}

static struct error *end_thread(struct rig *rig, struct site *site)
{
	const struct plan *plan = rig->wiring.plan;
	if (rig->wiring.pump) {
		channel_drain(site->samples, sample_bytes_max(plan), rig->wiring.pump);
		TRY(site_conclude(site, &rig->wiring));
		channel_report_last_loss(site->samples, plan->features.lost_counts,
					 rig->wiring.pump);
	}
	if (plan->purpose == PURPOSE_PROFILE) {
		struct kernel_record record =
			made_record(RECORD_RING_CLOSED, site->samples->witness_id, monotonic_ns());
		pump_add_run(rig->wiring.pump, run_of_record(&record, site->samples->number));
	}
	return site_read(site, plan, rig->ended.items);
}

struct error *rig_end_thread(struct rig *rig, const struct channel *samples)
{
	vector_for_each(site, &rig->sites) {
		if (site->pid == UNKNOWN_ID || site->samples != samples)
			continue;
		struct error *error = end_thread(rig, site);
		remove_thread(rig, site);
		return error;
	}
	return NULL;
}

uint64_t rig_side_band_id(const struct rig *rig)
{
	vector_for_each(site, &rig->sites)
		if (site->side_band.members.count)
			return site->side_band.members.items->id;
	return 0;
}

uint64_t rig_enable_side_band(const struct rig *rig)
{
	vector_for_each(site, &rig->sites)
		group_enable(&site->side_band, true);
	return rig_side_band_id(rig);
}

void rig_enable(struct rig *rig, bool enabled)
{
	rig->counting = enabled;
	vector_for_each(site, &rig->sites)
		site_enable(site, enabled);
}

void rig_sample_switches(const struct rig *rig, bool enabled)
{
	vector_for_each(site, &rig->sites)
		group_enable(&site->wait_stacks, enabled);
}

void rig_drain_tasks(struct rig *rig)
{
	vector_for_each(channel, &rig->wiring.channels)
		if ((*channel)->carries == LOST_MAPS_AND_TASKS || (*channel)->carries == LOST_EXITS)
			channel_drain(*channel, sample_bytes_max(rig->wiring.plan),
				      rig->wiring.pump);
}

void rig_drain(struct rig *rig)
{
	uint64_t longest = sample_bytes_max(rig->wiring.plan);
	vector_for_each(channel, &rig->wiring.channels)
		channel_drain(*channel, longest, rig->wiring.pump);
}

struct error *rig_read(const struct rig *rig, int32_t cpu, struct event_total *totals)
{
	for (size_t event = 0; event < rig->ended.count; event++)
		totals[event] =
			cpu == ANY_CPU ? rig->ended.items[event] : (struct event_total){ 0 };
	vector_for_each(site, &rig->sites)
		if (cpu == ANY_CPU || site->place.cpu == cpu)
			TRY(site_read(site, rig->wiring.plan, totals));
	return NULL;
}

struct error *rig_conclude(struct rig *rig)
{
	rig_drain(rig);
	vector_for_each(site, &rig->sites)
		TRY(site_conclude(site, &rig->wiring));
	vector_for_each(channel, &rig->wiring.channels)
		channel_report_last_loss(*channel, rig->wiring.plan->features.lost_counts,
					 rig->wiring.pump);
	return NULL;
}
