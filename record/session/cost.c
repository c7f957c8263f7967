#include "record/session/cost.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"
#include "format/schema.h"
#include "record/session/attributes.h"
#include "record/session/cost_trial.h"

enum {
	/* A shorter run says little, and the trials would outlast the cost. */
	NOTABLE_NS = 10 * NS_PER_MS,
	/* About twice what they take in a virtual machine, where they are dearest. */
	INTERRUPT_NS_MAX = 40000,
	HIT_NS_MAX = 10000,
	SWITCH_NS_MAX = 15000,
	TRIFLING_PARTS = 200,
};

static const double NOTABLE_PERCENT = 5;

struct cost_source {
	uint64_t count, each_ns;
	uint64_t (*try)(const struct plan *plan); /* NULL if `each_ns` is known */
	const char *name, *remedy;
};

static uint64_t cost_of(const struct cost_source *source)
{
	return source->count * source->each_ns;
}

static const char *remedy_for_switches(const struct plan *plan)
{
	if (plan->stop_by)
		return "--runtimes adds one at each sample, so record with a longer period (-c)";
	if (plan->off_cpu)
		return "for CPU time alone, measure without --off-cpu";
	if (plan->markers.events.count)
		return "for CPU time alone, record no regions or system calls";
	return cuts_at_switches(plan) ? "--no-switch-cut costs less"
				      : "counters of whole CPUs (-a) cost less at a switch";
}

static struct cost_source cost_of_markers(const struct plan *plan, uint64_t hits)
{
	uint64_t each_ns = plan->description.marker_ns;
	if (!plan->markers.syscalls)
		return (struct cost_source){ hits, each_ns, NULL, "markers",
					     "mark fewer and longer regions" };
	if (description_has_regions(&plan->description))
		return (struct cost_source){ hits / 2, 2 * each_ns, NULL,
					     "regions and system calls", "record fewer of them" };
	return (struct cost_source){ hits / 2, 2 * each_ns, NULL, "system calls",
				     plan->markers.syscalls->takes_all
					     ? "trace fewer calls, as with --syscalls=read,write"
					     : "name fewer calls" };
}

void note_cost(struct plan *plan, const struct disturbances *disturbances,
	       const struct summary *summary)
{
	const char *longer = "record with a longer period (-c)";
	uint64_t switches = disturbances->switches;
	for (size_t i = 0; i < plan->list.events.count; i++)
		if (counts_switches(&plan->list.events.items[i].attr))
			switches = MAX(switches, summary->totals.items[i].count);
	if (plan->attach_mode == ATTACH_PER_CPU && !cuts_at_switches(plan) && !plan->off_cpu)
		switches = 0;
	struct cost_source sources[] = {
		{ disturbances->interrupts, INTERRUPT_NS_MAX, try_interrupt_ns, "samples",
		  disturbances->of_short_tasks ? "short tasks need that many, and a period that is "
						 "typed (-c) would place them worse"
					       : longer },
		{ disturbances->hits, HIT_NS_MAX, try_hit_ns, "samples", longer },
		{ switches, SWITCH_NS_MAX, try_switch_ns, "task switches",
		  remedy_for_switches(plan) },
		cost_of_markers(plan, disturbances->markers),
		{ plan->heap.table ? plan->heap.table->samples : 0, plan->heap.stack_ns, NULL,
		  "samples of the heap", "a longer run takes fewer in each second" },
	};
	uint64_t cpu_ns = 0, bound_ns = 0, cost_ns = 0;
	vector_for_each(total, &summary->totals)
		cpu_ns = MAX(cpu_ns, MAX(total->running_ns, total->expected_ns));
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		bound_ns += cost_of(&sources[i]);
	if (bound_ns < NOTABLE_NS || 100 * (double)bound_ns < NOTABLE_PERCENT * (double)cpu_ns)
		return;
	const struct cost_source *dearest = sources;
	for (struct cost_source *source = sources; source < sources + ARRAY_SIZE(sources);
	     source++) {
		/* A trial takes 10 ms, which is too much to spend on a rounding error. */
		if (source->try)
			source->each_ns = cost_of(source) > MIN(cpu_ns, bound_ns) / TRIFLING_PARTS
						  ? source->try(plan)
						  : 0;
		cost_ns += cost_of(source);
		dearest = cost_of(source) > cost_of(dearest) ? source : dearest;
	}
	uint64_t own_ns = subtract_or_zero(cpu_ns, cost_ns);
	if (cost_ns < NOTABLE_NS || 100 * (double)cost_ns <= NOTABLE_PERCENT * (double)own_ns)
		return;
	/* Beyond that, the error of the estimate is as large as what remains. */
	AUTO_FREE char *share =
		own_ns < cost_ns
			? xstrdup("100% or more")
			: xasprintf("about %.0f%%", 100 * (double)cost_ns / (double)own_ns);
	findings_add(&plan->notes, FINDING_COSTLY,
		     "measuring added %s to the CPU time, and the counts include that. Most went "
		     "on %s %s, at about %s each; %s",
		     share, format_count(dearest->count).text, dearest->name,
		     format_duration(dearest->each_ns).text, dearest->remedy);
}
