#include "query/events.h"

#include "base/spelling.h"
#include "query/ratios.h"

#include <math.h>

/* Events that are the sum of others, in a recording that has them all. Rows are ordered by them. */
static const struct {
	const char *name, *parts[3];
} derived_events[] = {
	{ "thread-time", { "task-clock", "blocked-time", "runnable-time" } },
};

/* Without modifiers for user code and precision, which leave it the same event. */
static size_t stem_length(const char *name)
{
	const char *colon = strrchr(name, ':');
	return colon && !colon[1 + strspn(colon + 1, "up")] ? (size_t)(colon - name) : strlen(name);
}

static bool is_same_event(const struct event_identity *known, const struct event *event, bool exact)
{
	size_t length = stem_length(known->name);
	if (exact ? strcmp(known->name, event->name) != 0
		  : length != stem_length(event->name) || strncmp(known->name, event->name, length))
		return false;
	return !strcmp(known->unit, event->unit) && known->scale == event->scale;
}

void events_place(const struct event_identity *known, size_t count,
		  const struct description *description, bool loosely, u32_vector *places)
{
	AUTO_FREE bool *taken = xcalloc(count, sizeof(*taken));
	places->count = 0;
	for (size_t i = 0; i < description->events.count; i++)
		vector_push(places, NO_EVENT);
	for (int exact = 1; exact >= !loosely; exact--)
		for (size_t i = 0; i < places->count; i++)
			for (uint32_t at = 0; places->items[i] == NO_EVENT && at < count; at++)
				if (!taken[at] &&
				    is_same_event(&known[at], &description->events.items[i],
						  exact)) {
					taken[at] = true;
					places->items[i] = at;
				}
}

struct error *events_find(const string_vector *names, const char *typed, const char *where,
			  uint32_t *found)
{
	AUTO_FREE char *wanted = trimmed_copy(typed, strlen(typed));
	/* Two names may differ in nothing but their spelling, so an exact one goes first. */
	for (int exact = 1; exact >= 0; exact--)
		for (*found = 0; *found < names->count; ++*found)
			if (exact ? !strcmp(wanted, names->items[*found])
				  : same_spelling(wanted, names->items[*found]))
				return NULL;
	struct error *error = error_usage("'%s' was not recorded%s; choose from", wanted, where);
	vector_for_each(name, names)
		error = error_append(error, "%s %s", name == names->items ? "" : ",", *name);
	return error;
}

double estimate_factor(const struct event_account *account)
{
	double factor = account_estimate(account, 1);
	return isnan(factor) ? 1 : fmin(factor, INT32_MAX);
}

static void add_derived_events(struct profile *profile, const struct description *description)
{
	AUTO_VECTOR u32_vector places = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(derived_events); i++) {
		struct event_identity parts[ARRAY_SIZE(derived_events->parts)];
		for (size_t part = 0; part < ARRAY_SIZE(parts); part++)
			parts[part] =
				(struct event_identity){ derived_events[i].parts[part], "ns", 1 };
		events_place(parts, ARRAY_SIZE(parts), description, true, &places);
		size_t found = 0;
		vector_for_each(place, &places)
			found += *place != NO_EVENT;
		if (found < ARRAY_SIZE(parts))
			continue;
		uint32_t sum = profile->main_event = (uint32_t)profile->events.count;
		for (size_t event = 0; event < places.count; event++)
			if (places.items[event] != NO_EVENT)
				profile->events.items[event].part_of = sum;
		vector_push(&profile->events,
			    (struct profile_event){ derived_events[i].name, "ns", 1, sum, sum,
						    .derived = true, .coverage = 1 });
	}
}

static struct error *refuse_taken_names(const struct profile *profile)
{
	vector_for_each(metric, &profile->metrics) {
		bool taken = !strcmp(metric->name, "blended") ||
			     (profile->view.tree && !strcmp(metric->name, "depth"));
		for (size_t i = 0; i < profile->sort.count; i++)
			taken |= !strcmp(metric->name,
					 sort_field_name(&profile->sort, profile->sort.fields[i]));
		if (taken && !metric->carried)
			return error_usage("--metric: a column is already called '%s'; choose "
					   "another name",
					   metric->name);
	}
	return NULL;
}

struct error *events_adopt(struct profile *profile, const struct description *description,
			   const struct query *query)
{
	AUTO_VECTOR string_vector names = { 0 };
	for (uint32_t i = 0; i < description->events.count; i++) {
		const struct event *event = &description->events.items[i];
		vector_push(&profile->events,
			    (struct profile_event){
				    .name = profile_keep(profile, event->name),
				    .unit = profile_keep(profile, event->unit),
				    .scale = event->scale,
				    .leader = event->leader,
				    .placed_by = event_placed_by(description, i),
				    .kind = event_kind(event),
				    .is_weighed = event_is_weighed(description, i),
				    .lacks_zero = event_lacks_zero(description, i) &&
						  !sort_has(&query->sort, FIELD_TIME),
				    .has_counter = event_has_counter(event),
				    .coverage = 1,
				    .total_from_kernel = !profile->filtered,
			    });
	}
	/* Who asked for the heap wants to know who holds it. */
	for (uint32_t i = 0; i < description->events.count && !query->explains_time; i++)
		if (profile->events.items[i].is_weighed && !description->is_part &&
		    profile->events.items[i].kind == EVENT_KIND_SIGNED)
			profile->main_event = i;
	add_derived_events(profile, description);
	if (query->filter && query->filter->critical_path)
		profile->main_event = profile_path_event(profile) ?: profile->main_event;
	vector_for_each(event, &profile->events)
		vector_push(&names, event->name);
	if (query->event)
		TRY(error_prefix(events_find(&names, query->event, "", &profile->main_event),
				 "--event: "));
	TRY(metrics_of_recording(&profile->metrics, &names, description, query->metrics));
	return refuse_taken_names(profile);
}

static struct error *events_differ(const struct profile *profile, const struct replay *replay)
{
	struct error *error = error_failure("cannot sum recordings of different events: %s has",
					    profile->sources.items[0].path);
	vector_for_each(event, &profile->events)
		if (!event->derived)
			error = error_append(error, " %s,", event->name);
	error = error_append(error, " but %s has", replay_path(replay));
	const struct description *description = replay_description(replay);
	vector_for_each(event, &description->events)
		error = error_append(error, " %s%s", event->name,
				     event == vector_last(&description->events) ? ";" : ",");
	return error_append(error, " report them one at a time, or record with the same -e");
}

struct error *events_match(const struct profile *profile, const struct replay *replay,
			   u32_vector *places)
{
	const struct description *description = replay_description(replay);
	AUTO_VECTOR VECTOR(struct event_identity) known = { 0 };
	vector_for_each(event, &profile->events)
		if (!event->derived)
			vector_push(&known, (struct event_identity){ event->name, event->unit,
								     event->scale });
	if (description->events.count != known.count)
		return events_differ(profile, replay);
	events_place(known.items, known.count, description, false, places);
	for (size_t i = 0; i < places->count; i++) {
		if (places->items[i] != NO_EVENT)
			continue;
		const struct event *event = &description->events.items[i];
		vector_for_each(other, &known)
			if (!strcmp(other->name, event->name) && !is_same_event(other, event, true))
				return error_failure(
					"cannot sum %s: its unit or scale differs between %s "
					"and %s; report them one at a time",
					event->name, profile->sources.items[0].path,
					replay_path(replay));
		return events_differ(profile, replay);
	}
	return NULL;
}

static void note_left_out(struct profile *profile, const struct metric *metric)
{
	findings_add(&profile->findings, FINDING_UNAVAILABLE,
		     "%s: the recordings do not all have the same formula for it; report them one "
		     "at a time",
		     metric->name);
}

struct error *events_match_metrics(struct profile *profile, const struct replay *replay,
				   const struct query *query)
{
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(event, &profile->events)
		vector_push(&names, event->name);
	CLEANUP(metrics_deinit) metric_vector own = { 0 };
	TRY(error_prefix(
		metrics_of_recording(&own, &names, replay_description(replay), query->metrics),
		"%s: ", replay_path(replay)));
	for (size_t i = profile->metrics.count; i--;) {
		const struct metric *metric = &profile->metrics.items[i];
		const struct metric *other = metric_named(&own, metric->name);
		if (other && formulas_equal(&metric->steps, &other->steps))
			continue;
		note_left_out(profile, metric);
		metrics_remove(&profile->metrics, i);
	}
	vector_for_each(metric, &own)
		if (!metric_named(&profile->metrics, metric->name))
			note_left_out(profile, metric);
	return NULL;
}

void events_add_account(struct profile *profile, const struct account *account,
			const uint32_t *places)
{
	const struct description *description = account->description;
	for (uint32_t i = 0; i < account->events.count; i++) {
		const struct event_account *more = &account->events.items[i];
		struct profile_event *event = &profile->events.items[places[i]];
		if (isnan(more->coverage) || more->coverage < event->coverage)
			event->coverage = more->coverage;
		event->total_from_kernel &= more->total_from_kernel;
		event->throttled |= more->throttled;
		event->is_misplaced |= more->is_misplaced;
		event->estimated |= !event->is_weighed && !isnan(account_estimate(more, 1));
		event->unavailable = event->unavailable ?: profile_keep(profile, more->unavailable);
		if (__builtin_add_overflow(event->accounted, more->total, &event->accounted) &&
		    !event->unavailable && event->kind != EVENT_KIND_SIGNED) {
			event->unavailable = SUM_IS_TOO_LARGE;
			findings_add(&profile->findings, FINDING_UNAVAILABLE,
				     "%s: " SUM_IS_TOO_LARGE, event->name);
		}
		if (event->leader != places[description->events.items[i].leader])
			event->leader = UINT32_MAX;
		if (event->placed_by != places[event_placed_by(description, i)])
			event->placed_by = UINT32_MAX;
		if (event->part_of && event->unavailable)
			profile->events.items[event->part_of].unavailable = event->unavailable;
	}
}

struct error *events_settle_main(struct profile *profile, bool named)
{
	const struct profile_event *events = profile->events.items;
	const struct profile_event *wanted = &events[profile->main_event];
	if (named && wanted->unavailable)
		return error_failure("cannot order the rows by %s, which is unavailable: %s",
				     wanted->name, wanted->unavailable);
	for (uint32_t i = 0; events[profile->main_event].unavailable && i < profile->events.count;
	     i++)
		if (!events[i].unavailable)
			profile->main_event = i;
	return NULL;
}

void events_finish(struct profile *profile)
{
	for (size_t i = 0; i < profile->events.count; i++) {
		struct profile_event *event = &profile->events.items[i];
		const struct amount *total = &profile->total.amounts[i];
		event->estimated &= !event->unavailable;
		if (event->unavailable)
			event->coverage = NAN;
		/* So far it is the lowest. Over several recordings, their counts weigh it. */
		if (profile->sources.count > 1 && event->estimated && total->count &&
		    !isnan(event->coverage))
			event->coverage = (double)total->count / amount_estimate(total);
	}
}
