#include "report/check/remedy.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/escape.h"
#include "ledger/rerun.h"

#include <inttypes.h>

enum {
	PERIOD_FACTOR = 10,
	/* Any timer keeps this period. */
	CLOCK_PERIOD_MIN_NS = 100 * NS_PER_US,
	/* Few kernels throttle a hardware event with this one. */
	SAFE_PERIOD = 1000003,
};

/* -c sets every leader, so it suits a single group only. 0 stands for the default periods. */
static uint64_t only_period(const struct description *description)
{
	return readout_width(description, 0) == description->events.count
		       ? event_fixed_period(description->events.items)
		       : 0;
}

static char *with_period(const struct description *description, uint64_t period)
{
	AUTO_FREE char *flags = period ? xasprintf("-c %" PRIu64, period) : NULL;
	return rerun_command(description, &(struct rerun){ flags });
}

static char *with_longer_period(const struct description *description)
{
	uint64_t period = MIN(only_period(description), UINT64_MAX / PERIOD_FACTOR);
	return with_period(description, period ? MAX(period * PERIOD_FACTOR, SAFE_PERIOD) : 0);
}

static char *with_shorter_period(const struct description *description)
{
	uint64_t period = only_period(description);
	uint64_t least = description->events.items[0].flags & EVENT_CLOCK ? CLOCK_PERIOD_MIN_NS : 1;
	return period > least ? with_period(description, MAX(period / PERIOD_FACTOR, least)) : NULL;
}

static char *reading(const char *command, const struct profile *profile, const char *filter)
{
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_string(&line, command);
	output_shell_word(&line, profile->sources.items[0].path);
	output_string(&line, filter);
	return xstrdup(output_text(&line));
}

char *remedy_for(const char *code, const struct account *account, const struct profile *profile)
{
	static const struct {
		const char *code;
		struct rerun change;
	} reruns[] = {
		{ "incomplete" },
		{ "idle" },
		{ "lost", { .flags = "-m 16M" } },
		{ "multiplexed", { .halved = true } },
		{ "sampling-stopped", { .clock_leads = true } },
		{ "no-group-reads", { .flags = "--per-thread" } },
		{ "user-only", { .with_kernel = true } },
	};
	const struct description *description = account->description;
	for (size_t i = 0; i < ARRAY_SIZE(reruns); i++)
		if (!strcmp(code, reruns[i].code))
			return rerun_command(description, &reruns[i].change);
	if (!strcmp(code, "throttled") || !strcmp(code, "slow-timer") ||
	    !strcmp(code, "inconsistent"))
		return with_longer_period(description);
	if (!strcmp(code, "few-samples"))
		return profile->filtered ? NULL : with_shorter_period(description);
	if (!strcmp(code, "unavailable"))
		return xstrdup("leadsamp list");
	if (!strcmp(code, "damaged"))
		return reading("leadsamp script --raw", profile, " | grep -w damage");
	if (!strcmp(code, "no-symbols"))
		return reading("leadsamp script --raw", profile, " | grep -w object");
	return NULL;
}
