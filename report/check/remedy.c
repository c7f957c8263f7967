#include "report/check/remedy.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/escape.h"
#include "query/replay/replay.h"
#include "query/rerun.h"
#include "record/events/periods.h"

enum {
	PERIOD_FACTOR = 10,
	/* Most timers keep this period, and it is as far from round as the default. */
	CLOCK_PERIOD_MIN_NS = CLOCK_PERIOD_NS / 10,
	/* Few kernels throttle a hardware event with this one. */
	SAFE_PERIOD = CLOCK_PERIOD_NS,
};

/* With several groups, the first may not be at fault; the default periods suit them all. */
static char *with_longer_period(const struct account *account)
{
	const struct description *description = account->description;
	struct rerun change = { .default_periods = true };
	uint64_t period = event_fixed_period(description->events.items);
	uint64_t achieved = histogram_quantile(&account->events.items[0].periods, 0.5);
	if (period && achieved / PERIOD_FACTOR > period)
		period = achieved;
	period = MIN(period, UINT64_MAX / PERIOD_FACTOR);
	if (period && readout_width(description, 0) == description->events.count)
		change.period = MAX(period * PERIOD_FACTOR, SAFE_PERIOD);
	return rerun_command(description, &change);
}

static void ask_for_period(struct event *event, uint64_t period)
{
	event->period = period;
	event->flags &= ~(uint32_t)EVENT_FREQUENCY;
	event->asked |= ASKED_PERIOD;
}

/* Another event may have been spared only by the first one's throttles, so it gets its default. */
static char *without_throttles(const struct account *account)
{
	struct description changed = *account->description;
	AUTO_FREE struct event *events = xcalloc(changed.events.count, sizeof(*events));
	bool has_throttled = false;
	for (size_t i = 0; i < changed.events.count; i++) {
		struct event *event = &events[i];
		*event = changed.events.items[i];
		event->asked &= ~(uint32_t)ASKED_PERIOD;
		if (!account->events.items[i].overflowed_too_often || !event->spelling)
			continue;
		uint64_t period = MIN(event_fixed_period(event), UINT64_MAX / PERIOD_FACTOR);
		ask_for_period(event,
			       MAX((period * PERIOD_FACTOR) | 1,
				   safe_period(event->spelling, event->flags & EVENT_CLOCK)));
		has_throttled = true;
	}
	changed.events.items = events;
	return has_throttled ? rerun_command(&changed, &(struct rerun){ 0 })
			     : with_longer_period(account);
}

/* NULL if the run is too short for any period. */
static char *with_shorter_period(const struct account *account)
{
	const struct description *description = account->description;
	uint64_t total = account->events.items[0].total;
	uint64_t least = description->events.items[0].flags & EVENT_CLOCK ? CLOCK_PERIOD_MIN_NS : 1;
	/* Odd, since a round period can keep step with a loop. */
	uint64_t period = MAX(total / ENOUGH_SAMPLES / PERIOD_FACTOR, least) | 1;
	if (total / period < ENOUGH_SAMPLES)
		return NULL;
	return rerun_command(description, &(struct rerun){ .period = period });
}

static char *for_short_tasks(const struct account *account)
{
	struct description changed = *account->description;
	AUTO_FREE struct event *events = xcalloc(changed.events.count, sizeof(*events));
	for (size_t i = 0; i < changed.events.count; i++) {
		events[i] = changed.events.items[i];
		if (account->events.items[i].period_for_short_tasks)
			ask_for_period(&events[i], account->events.items[i].period_for_short_tasks);
	}
	changed.events.items = events;
	return rerun_command(&changed, &(struct rerun){ 0 });
}

static char *reading(const char *command, const struct profile *profile, const char *filter)
{
	if (!strcmp(profile->sources.items[0].path, STANDARD_INPUT_NAME))
		return NULL;
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, command);
	output_shell_word(&line, profile->sources.items[0].path);
	output_string(&line, filter);
	return xstrdup(output_text(&line));
}

char *remedy_for(enum finding_kind kind, const struct account *account,
		 const struct profile *profile)
{
	const struct description *description = account->description;
	struct rerun change = { 0 };
	switch (finding_kinds[kind].suggestion) {
	case SUGGEST_NOTHING:
		return NULL;
	case SUGGEST_SAME:
		if (kind == FINDING_IDLE &&
		    findings_have(&account->findings, FINDING_CHILDREN_LEFT_OUT))
			change.flags = "--with-children";
		break;
	case SUGGEST_WITH_CHILDREN:
		change.flags = "--with-children";
		break;
	case SUGGEST_LARGER_RING:
		change.flags = "-m 16M";
		break;
	case SUGGEST_LONGER_PERIOD:
		return kind == FINDING_THROTTLED ? without_throttles(account)
						 : with_longer_period(account);
	case SUGGEST_SHORTER_PERIOD:
		return profile->filtered ? NULL : with_shorter_period(account);
	case SUGGEST_PERIODS_FOR_SHORT_TASKS:
		return for_short_tasks(account);
	case SUGGEST_DEFAULT_PERIODS:
		change.default_periods = true;
		break;
	case SUGGEST_FEWER_EVENTS:
		if (description->events.count == 1)
			return NULL;
		change.halved = true;
		break;
	case SUGGEST_CLOCK_LEADS:
		change.clock_leads = change.default_periods = true;
		break;
	case SUGGEST_NO_SWITCH_CUT:
		change.flags = "--no-switch-cut";
		break;
	case SUGGEST_PER_THREAD:
		change.flags = "--per-thread";
		break;
	case SUGGEST_WITH_KERNEL:
		change.with_kernel = true;
		break;
	case SUGGEST_LIST_EVENTS:
		return xstrdup("leadsamp list");
	case SUGGEST_SHOW_DAMAGE:
		return reading("leadsamp script --raw", profile, " | grep -w damage");
	case SUGGEST_SHOW_OBJECTS:
		return reading("leadsamp script --raw", profile, " | grep -w object");
	}
	return rerun_command(description, &change);
}
