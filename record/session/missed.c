#include "record/session/missed.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/units.h"

enum {
	/* For what comes before the exec, and a split by mode that goes by ticks. */
	SLACK_NS = 20 * NS_PER_MS,
	CHILDREN_NAMED_MAX = 4,
};

void note_older_children(struct plan *plan)
{
	const struct target *target = plan->target;
	if (!target->pids.count || target->options->with_children || target->options->no_inherit)
		return;
	AUTO_VECTOR id_vector family = { 0 };
	vector_append(&family, target->pids.items, target->pids.count);
	add_descendants(&family);
	size_t children = family.count - target->pids.count;
	if (!children)
		return;
	CLEANUP(output_deinit) struct output names;
	output_init(&names, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = 0; i < MIN(children, (size_t)CHILDREN_NAMED_MAX); i++) {
		int32_t pid = family.items[target->pids.count + i];
		AUTO_FREE char *name = task_name(pid);
		output_printf(&names, "%s%d (%s)", i ? ", " : "", pid, name ?: "gone");
	}
	if (children > CHILDREN_NAMED_MAX)
		output_printf(&names, " and %zu more", children - CHILDREN_NAMED_MAX);
	findings_add(&plan->notes, FINDING_CHILDREN_LEFT_OUT,
		     "the children that the target had already are in no count: %s; to take them "
		     "in, add --with-children",
		     output_text(&names));
}

void note_missed_threads(struct plan *plan, const struct follower *follower)
{
	findings_add(&plan->notes, FINDING_MISSED_TASKS,
		     "%" PRIu64 " threads are left out of every count: %s", follower->missed,
		     follower->first_miss->message);
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

/* The kernel ends the events at such an exec just as at an exit, so only the time gives it away. */
void note_uncounted_time(struct plan *plan, const struct rusage *usage,
			 const struct summary *summary)
{
	const struct target *target = plan->target;
	if (!target_starts_at_exec(target) || !target_has_heirs(target))
		return;
	uint64_t counted_ns = 0;
	vector_for_each(total, &summary->totals)
		counted_ns = MAX(counted_ns, total->expected_ns);
	uint64_t user_ns = ns_of(usage->ru_utime), used_ns = user_ns + ns_of(usage->ru_stime);
	/* Tasks free their memory after their events have ended, so system time proves less. */
	if (counted_ns && MAX(user_ns - user_ns / 5, used_ns / 4) > counted_ns + SLACK_NS)
		findings_add(&plan->notes, FINDING_MISSED_TASKS,
			     "the command used %s of CPU time, but only %s of it was counted. The "
			     "kernel stops counting a task that runs a setuid or unreadable "
			     "program, such as sudo; run leadsamp inside that, or use -a",
			     format_duration(used_ns).text, format_duration(counted_ns).text);
}
