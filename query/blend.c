#include "query/blend.h"

#include "base/arithmetic.h"
#include "query/rerun.h"

enum {
	/* In shorter runs, the periods shared with other code are over 5% of a function's. */
	RUN_PERIODS_MIN = 20,
	/* Code with a sliver of the time can cause all the faults, but not all the cycles. */
	PERIODS_PER_RETURN_MIN = 400,
	PERIODS_PER_RETURN_STEADY_MIN = 50,
	/* A function has next to none of a member if it has under 1%, at a tenth of the mean rate.
	 */
	CREDITED_PERCENT = 1,
	CREDITED_RATE_DIVISOR = 10,
	/* Of a member's total. Less than this in the wrong functions changes no conclusion. */
	NOTABLE_PERCENT = 5,
	PERIOD_DIVISOR = 4,
	/* In cycles or nanoseconds. Kernels throttle much shorter ones. */
	ADVISED_PERIOD_MIN = 100000,
};

void blends_deinit(struct blends *blends)
{
	vector_deinit(&blends->list);
	map_deinit(&blends->by_code_and_event);
}

static struct evidence *find_evidence(struct blends *blends, uint32_t code, uint32_t event)
{
	uint32_t index =
		*map_insert(&blends->by_code_and_event, code, event, (uint32_t)blends->list.count);
	if (index == blends->list.count)
		vector_push(&blends->list, (struct evidence){ code, event });
	return &blends->list.items[index];
}

static void add_runs(struct runs *runs, const struct runs *more)
{
	runs->samples += more->samples;
	runs->followers += more->followers;
	runs->entries += more->entries;
	runs->returns += more->returns;
}

/* For a group whose members cannot place themselves. The command changes the first leader. */
static char *advise_shorter_period(const struct description *description, bool with_command)
{
	uint64_t period = event_fixed_period(description->events.items) / PERIOD_DIVISOR;
	AUTO_FREE char *command = NULL;
	if (with_command && period >= ADVISED_PERIOD_MIN)
		command = rerun_command(description,
					&(struct rerun){ .period = period | 1, .brief = true });
	return xasprintf("Only the leader can sample for these events, so only a shorter period "
			 "blends less%s%s",
			 command ? ": " : " (-c)", command ?: "");
}

static char *describe_remedy(const struct description *description)
{
	bool silenced = false;
	uint32_t first_of_sets;
	bool can_rerun = find_set_events(description, &first_of_sets);
	for (uint32_t i = 0; i < description->events.count; i++) {
		const struct event *event = &description->events.items[i];
		if (is_silenced_member(event) &&
		    (i >= first_of_sets || is_never_sampled(event->name)))
			return advise_shorter_period(description, can_rerun && !event->leader);
		silenced |= is_silenced_member(event);
	}
	if (!silenced)
		return xstrdup("The event can count but not sample, so only a shorter period (-c) "
			       "blends less");
	AUTO_FREE char *command = rerun_command(
		description, &(struct rerun){ .members_sample = true, .brief = true });
	return xasprintf("Without :S, each event is placed by its own samples: %s", command);
}

void blends_add(struct blends *blends, struct profile *profile, const struct source *source,
		const struct blend_tally *tally, const struct blend_bucket *bucket, uint32_t code)
{
	const struct description *description = source->account->description;
	if (!blends->remedy) {
		AUTO_FREE char *remedy = describe_remedy(description);
		blends->remedy = profile_keep(profile, remedy);
	}
	const struct event *leader = &description->events.items[bucket->event];
	for (uint32_t column = 1; column < bucket->width; column++) {
		if (!borrows_samples(description, bucket->event + column))
			continue;
		const struct credit *credit = &tally->credits.items[bucket->first_credit + column];
		struct evidence *evidence =
			find_evidence(blends, code, source->places[bucket->event + column]);
		evidence->unseen_code |= !event_is_steady(leader->name, leader->unit);
		add_runs(&evidence->runs, &bucket->runs);
		evidence->credit.count += credit->count;
		evidence->credit.inside += credit->inside;
	}
}

static bool reaches(uint64_t part, uint64_t whole, unsigned percent)
{
	return part && (double)part * 100 >= (double)whole * percent;
}

/* Whether `count` is more than next to nothing, for a function with these samples. */
static bool matters(uint64_t count, const struct runs *runs, const struct amount *total)
{
	double share = (double)count / (double)total->count;
	return reaches(count, total->count, CREDITED_PERCENT) ||
	       share * CREDITED_RATE_DIVISOR >= (double)runs->samples / (double)total->samples;
}

static bool runs_are_short(const struct runs *runs)
{
	/* Where most samples have no earlier one, nothing shows that the function ran for long. */
	return runs->followers * 2 < runs->samples ||
	       runs->entries * RUN_PERIODS_MIN >= runs->followers;
}

/* For each interruption that a sample caught, many more fell between samples. */
static bool is_interrupted(const struct runs *runs, const struct profile_event *event)
{
	unsigned periods = event_is_steady(event->name, event->unit) ? PERIODS_PER_RETURN_STEADY_MIN
								     : PERIODS_PER_RETURN_MIN;
	return runs->returns * periods >= runs->followers;
}

/* Most of a large count came with the first sample of a run, from whatever ran before. */
static bool is_inherited(const struct credit *credit, const struct amount *total)
{
	uint64_t at_starts = credit->count - credit->inside;
	return at_starts > credit->inside && reaches(at_starts, total->count, NOTABLE_PERCENT);
}

/*
 * Any one sign is enough: a leader that misses some code, short runs or short tasks, counts that
 * came with the start of a run, or interruptions by other code.
 */
static bool is_blended(const struct profile *profile, const struct amount *totals,
		       const struct evidence *evidence)
{
	const struct profile_event *event = &profile->events.items[evidence->event];
	const struct amount *total = &totals[evidence->event];
	const struct runs *runs = &evidence->runs;
	const struct credit *credit = &evidence->credit;
	if (!total->count || !matters(credit->count, runs, total))
		return false;
	return evidence->unseen_code || runs_are_short(runs) || is_inherited(credit, total) ||
	       (is_interrupted(runs, event) && matters(credit->inside, runs, total));
}

/* `counts`: how much of each event is blended. */
static void add_finding(struct profile *profile, const struct amount *totals,
			const uint64_t *counts)
{
	const char *worst = NULL;
	double worst_share = 0;
	for (size_t event = 0; event < profile->events.count; event++) {
		uint64_t total = totals[event].count;
		if (reaches(counts[event], total, NOTABLE_PERCENT) &&
		    (double)counts[event] / (double)total > worst_share) {
			worst_share = (double)counts[event] / (double)total;
			worst = profile->events.items[event].name;
		}
	}
	if (worst)
		findings_add(&profile->findings, FINDING_BLENDED,
			     "%.1f%% of %s is credited to functions that shared their periods with "
			     "other code, which may have caused it. %s",
			     100 * worst_share, worst, profile->blend_remedy);
}

void blends_finish(const struct blends *blends, struct profile *profile,
		   const struct amount *totals, bool *marked)
{
	AUTO_FREE uint64_t *counts = xcalloc(profile->events.count, sizeof(*counts));
	vector_for_each(evidence, &blends->list) {
		if (!is_blended(profile, totals, evidence))
			continue;
		marked[evidence->code] = true;
		counts[evidence->event] += evidence->credit.count;
		profile->blend_remedy = blends->remedy;
	}
	add_finding(profile, totals, counts);
}
