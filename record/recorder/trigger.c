#include "record/recorder/trigger.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"
#include "format/schema.h"

enum {
	/* After so many, each takes a call half as long again as any before, so few more follow. */
	FREE_SNAPSHOTS = 10,
	/* The most that is kept for a long call, in multiples of --last. */
	KEPT_SPANS_MAX = 10,
	/* A call that has ended is stored well within this time. */
	STORING_NS = 500 * NS_PER_MS,
};

struct error *trigger_check_options(const struct record_options *options,
				    const struct description *description)
{
	if (!options->snapshot_over_ns)
		return NULL;
	if (!options->last_ns)
		return error_usage(
			"--snapshot-over needs --last, which says how much a snapshot holds");
	if (!description->call_kinds.count)
		return error_usage("--snapshot-over needs calls to time; add --regions, --region "
				   "or --syscalls");
	if (options->output && !strcmp(options->output, "-"))
		return error_usage("--snapshot-over makes many files; give -o a name");
	if (options->snapshot_over_ns / (KEPT_SPANS_MAX / 2) > options->last_ns)
		return error_usage(
			"no snapshot could hold a call of %s; give --last at least %s",
			format_duration(options->snapshot_over_ns).text,
			format_duration(options->snapshot_over_ns / (KEPT_SPANS_MAX / 2)).text);
	return NULL;
}

static void see_call(void *context, uint32_t kind, uint64_t end_ns, uint64_t length_ns)
{
	struct trigger *trigger = context;
	if (kind != trigger->kind || length_ns <= trigger->bound_ns)
		return;
	trigger->waiting.calls++;
	trigger->waiting.from_ns = MIN(trigger->waiting.from_ns ?: UINT64_MAX, end_ns - length_ns);
	trigger->waiting.longest_ns = MAX(trigger->waiting.longest_ns, length_ns);
}

void trigger_init(struct trigger *trigger, const struct record_options *options,
		  const struct description *description, struct transcriber *transcriber)
{
	/* An idle thread's system calls are long too, so regions go first. */
	uint32_t regions = description_find_calls(description, REGION_CALLS);
	*trigger = (struct trigger){ options, transcriber, regions == NOT_DECLARED ? 0 : regions,
				     options->snapshot_over_ns,
				     .open_from_ns = { UINT64_MAX, UINT64_MAX } };
	transcriber_watch_calls(transcriber, (struct call_watcher){ trigger, see_call });
}

void trigger_keep_calls(struct trigger *trigger, uint64_t time_ns)
{
	uint64_t span_ns = MIN(trigger->options->last_ns, time_ns);
	uint64_t earliest_ns = subtract_or_zero(time_ns, KEPT_SPANS_MAX * span_ns);
	uint64_t *open_ns = trigger->open_from_ns;
	if (time_ns / STORING_NS != trigger->period) {
		trigger->period = time_ns / STORING_NS;
		open_ns[1] = open_ns[0];
		open_ns[0] = UINT64_MAX;
	}
	open_ns[0] = MIN(open_ns[0], transcriber_first_open_call(trigger->transcriber,
								 trigger->kind, earliest_ns));
	uint64_t from_ns = MIN(MIN(open_ns[0], open_ns[1]), trigger->waiting.from_ns ?: UINT64_MAX);
	transcriber_keep_from(trigger->transcriber, from_ns);
}

/* Slow calls that come sooner wait, so that one snapshot serves a burst of them. */
bool trigger_is_due(const struct trigger *trigger, uint64_t time_ns)
{
	return trigger->waiting.calls && time_ns >= trigger->quiet_until_ns;
}

char *trigger_reset(struct trigger *trigger, uint64_t time_ns)
{
	typeof(trigger->waiting) slow = trigger->waiting;
	if (!slow.calls)
		return NULL;
	trigger->waiting = (typeof(slow)){ 0 };
	trigger->quiet_until_ns = time_ns + trigger->options->last_ns;
	trigger->longest_ns = MAX(trigger->longest_ns, slow.longest_ns);
	AUTO_FREE char *next = NULL;
	if (++trigger->snapshots >= FREE_SNAPSHOTS) {
		trigger->bound_ns = trigger->longest_ns + trigger->longest_ns / 2;
		next = xasprintf("; after so many snapshots, the next takes a call of over %s",
				 format_duration(trigger->bound_ns).text);
	}
	AUTO_FREE char *calls = slow.calls == 1 ? xstrdup("a call")
						: xasprintf("the slowest of %s slow calls",
							    format_count(slow.calls).text);
	return xasprintf("%s took %s%s%s", calls, format_duration(slow.longest_ns).text,
			 slow.from_ns < transcriber_kept_from(trigger->transcriber)
				 ? ", and began before all that was kept; give a longer --last"
				 : "",
			 next ?: "");
}
