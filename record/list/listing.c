#include "record/list/listing.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/spelling.h"
#include "record/events/one_event.h"
#include "record/kernel/features.h"
#include "record/kernel/open.h"
#include "record/session/attributes.h"

enum {
	/* Above the shortest period of any CPU. */
	TRIAL_PERIOD = 1000003,
};

enum verdict {
	UNTRIED,
	REFUSED,
	COUNTS,
	SAMPLES,
};

struct survey {
	struct listing *listing;
	struct features features;
	core_kinds kinds;
	enum verdict tracepoints;
	struct arena arena;
};

static void survey_deinit(struct survey *survey)
{
	vector_deinit(&survey->kinds);
	arena_deinit(&survey->arena);
}

void listing_deinit(struct listing *listing)
{
	vector_deinit(&listing->events);
	findings_deinit(&listing->findings);
	catalog_deinit(&listing->catalog);
	metric_sets_deinit(&listing->sets);
}

static char *folded(const char *text)
{
	char *copy = trimmed_copy(text, strlen(text));
	for (char *letter = copy; *letter; letter++)
		*letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
	return copy;
}

static bool name_matches(const char *typed, const char *known)
{
	AUTO_FREE char *pattern = folded(typed);
	AUTO_FREE char *name = folded(known);
	return strstr(name, pattern) || fnmatch(pattern, name, 0) == 0;
}

bool listing_matches(const string_vector *patterns, const struct known_event *known)
{
	const char *alias = other_generic_name(known->name);
	vector_for_each(pattern, patterns) {
		AUTO_FREE char *kind = folded(*pattern);
		if (!strcmp(kind, known->kind) || name_matches(*pattern, known->name) ||
		    (alias && name_matches(*pattern, alias)))
			return true;
	}
	return !patterns->count;
}

static enum verdict try_at(struct perf_event_attr attr, struct place place)
{
	attr.disabled = true;
	attr.sample_period = TRIAL_PERIOD;
	AUTO_CLOSE int sampling = open_event(&attr, place, NO_FD);
	if (sampling >= 0)
		return SAMPLES;
	attr.sample_period = 0;
	AUTO_CLOSE int counting = open_event(&attr, place, NO_FD);
	return counting >= 0 ? COUNTS : REFUSED;
}

/* As in a recording, an event that is not tied to one kind of core must count on all. */
static enum verdict try_event(const struct survey *survey, const struct event_spec *event)
{
	struct place place = { OWN_TASK, ANY_CPU };
	if (event->per_package)
		place = (struct place){ ANY_TASK, (int32_t)strtol(event->cpus, NULL, 10) };
	if (!survey->kinds.count || !event->hardware || event->cpus || event->native)
		return try_at(event->attr, place);
	enum verdict worst = SAMPLES;
	vector_for_each(kind, &survey->kinds) {
		enum verdict verdict = try_at(attributes_on_kind(event, kind), place);
		worst = verdict < worst ? verdict : worst;
	}
	return worst;
}

static enum verdict judge(struct survey *survey, struct event_spec *event)
{
	if (!survey->features.kernel_mode)
		event->attr.exclude_kernel = event->attr.exclude_hv = true;
	if (event->unavailable || (event->kernel_side && event->attr.exclude_kernel))
		return REFUSED;
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return try_event(survey, event);
	/* Closing a tracepoint takes tens of milliseconds, so one stands for the thousands. */
	if (survey->tracepoints == UNTRIED)
		survey->tracepoints = try_event(survey, event);
	return survey->tracepoints;
}

/* False for a name that is not whole, as a native one is that needs a unit mask. */
static bool resolve(struct arena *arena, const struct known_event *known, struct event_spec *event)
{
	*event = (struct event_spec){ .unit = "", .scale = 1 };
	if (!strcmp(known->kind, "native") && *known->description) {
		resolve_native(arena, known->name, event);
	} else if (!strcmp(known->kind, "tracepoint")) {
		resolve_tracepoint(arena, known->name, event);
	} else {
		AUTO_DESTROY(error) *error = parse_event(arena, known->name, "", event);
		return !error;
	}
	return event->name;
}

static void survey_event(struct survey *survey, const struct known_event *known)
{
	struct listing *listing = survey->listing;
	struct event_spec event = { .unit = "", .scale = 1 };
	enum verdict verdict = survey->tracepoints;
	bool is_decided = verdict != UNTRIED && survey->features.kernel_mode &&
			  !strcmp(known->kind, "tracepoint");
	if (!is_decided)
		verdict = resolve(&survey->arena, known, &event) ? judge(survey, &event) : REFUSED;
	if (verdict == REFUSED) {
		listing->refused++;
		return;
	}
	vector_push(&listing->events,
		    (struct listed_event){
			    .known = *known,
			    .unit = arena_strdup(&listing->catalog.arena, event.unit),
			    .scale = event.scale,
			    .can_sample = verdict == SAMPLES,
			    .system_wide = event.per_package,
			    .has_code = !is_decided,
			    .config = event.attr.config,
			    .config1 = event.attr.config1,
			    .period = event.vendor_period,
		    });
}

static bool can_count(void *context, const char *text)
{
	struct survey *survey = context;
	struct event_spec event;
	AUTO_DESTROY(error) *error = parse_event(&survey->arena, text, "", &event);
	/* A share of slots opens only in their group, but the kernel names it only if it can. */
	return !error &&
	       (is_share_of_slots(text) ? !event.unavailable : judge(survey, &event) != REFUSED);
}

struct error *listing_fill(struct listing *listing, const string_vector *patterns)
{
	CLEANUP(survey_deinit) struct survey survey = { listing };
	TRY(probe_features(&survey.features));
	probe_core_kinds(&survey.arena, &survey.kinds);
	catalog_fill(&listing->catalog, true);
	vector_for_each(known, &listing->catalog.events)
		if (listing_matches(patterns, known))
			survey_event(&survey, known);
	vector_for_each(set, &listing->sets.list)
		if (listing_matches(patterns, &(struct known_event){ set->name, "metric" }))
			TRY(listing_add_set(listing, set, can_count, &survey));
	const char *unknown = explain_unknown_cpu(&survey.arena);
	if (unknown)
		findings_add(&listing->findings, FINDING_UNAVAILABLE, "%s", unknown);
	if (listing->refused && !has_core_pmu())
		findings_add(&listing->findings, FINDING_UNAVAILABLE, "%s", explain_missing_pmu());
	if (!survey.features.kernel_mode)
		findings_add(
			&listing->findings, FINDING_USER_ONLY,
			"this user may count only in user mode, so events of the kernel are "
			"left out; run as root, or 'sudo sysctl kernel.perf_event_paranoid=1'");
	return NULL;
}
