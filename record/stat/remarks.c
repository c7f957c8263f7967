#include "record/stat/remarks.h"

#include "ledger/account/account.h"
#include "script/intervals/interval.h"

static void add_name(struct output *names, const char *name)
{
	output_printf(names, "%s%s", names->buffer.count ? ", " : "", name);
}

/* One finding for each reason, as a machine without counters has the same for many events. */
static void remark_on_unavailable(const struct description *description,
				  const struct summary *summary, struct findings *findings)
{
	const struct recording_status recording_status = { .ended = true, .summary = *summary };
	for (uint32_t event = 0; event < description->events.count; event++) {
		const char *reason = event_unavailable(description, &recording_status, event);
		if (!reason)
			continue;
		CLEANUP(output_deinit) struct output names;
		output_init(&names, OUTPUT_TO_MEMORY, NULL);
		for (uint32_t other = 0; other < description->events.count; other++)
			if (!strcmp(event_unavailable(description, &recording_status, other) ?: "",
				    reason))
				add_name(&names, description->events.items[other].name);
		findings_add(findings, FINDING_UNAVAILABLE, "%s: %s", output_text(&names), reason);
	}
}

void remark_on_totals(const struct plan *plan, const struct summary *summary,
		      struct findings *findings)
{
	remark_on_unavailable(&plan->description, summary, findings);
	CLEANUP(output_deinit) struct output shared, user_only;
	output_init(&shared, OUTPUT_TO_MEMORY, NULL);
	output_init(&user_only, OUTPUT_TO_MEMORY, NULL);
	for (size_t index = 0; index < plan->list.events.count; index++) {
		const struct event_spec *event = &plan->list.events.items[index];
		struct event_total total = summary->totals.items[index];
		total.throttled_ns = 0;
		if (total.running_ns && total_coverage(&total) < 1)
			add_name(&shared, event->name);
		/* A clock counts the kernel's time whatever it is told. */
		if (event->attr.exclude_kernel && !event->scope_given && !event->unavailable &&
		    !is_clock(event))
			add_name(&user_only, event->name);
	}
	if (shared.buffer.count)
		findings_add(findings, FINDING_MULTIPLEXED,
			     "%s took turns on the CPU's counters. Counts are not scaled, and the "
			     "estimates are only that; count fewer events at once",
			     output_text(&shared));
	if (user_only.buffer.count)
		findings_add(findings, FINDING_USER_ONLY,
			     "the kernel's work is left out of %s. To include it, run as root, or "
			     "'sudo sysctl kernel.perf_event_paranoid=1'",
			     output_text(&user_only));
	if (!summary->wall_ns && plan->target->options->delay_ns)
		findings_add(findings, FINDING_IDLE,
			     "it was over before counting began, so every count is 0; %s",
			     plan->target->options->control ? "send 'enable' to --control"
							    : "use a shorter -D");
	else if (interval_state_of(summary->totals.items, summary->totals.count) == STATE_IDLE)
		findings_add(findings, FINDING_IDLE,
			     "the target did not run, so every count is 0; %s",
			     findings_have(&plan->notes, FINDING_CHILDREN_LEFT_OUT)
				     ? "its children may do the work"
				     : "count while it is at work");
	findings_add_all(findings, &plan->notes);
}

bool rows_show_finding(const struct finding *finding)
{
	return finding->kind == FINDING_UNAVAILABLE || finding->kind == FINDING_MULTIPLEXED ||
	       finding->kind == FINDING_IDLE || finding->kind == FINDING_SLOW_TIMER;
}
