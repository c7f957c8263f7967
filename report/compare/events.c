/* The events of a comparison: matched by name across runs, and chosen by the user. */
#include "report/compare/builder.h"

#include <math.h>

static void add_once(u32_vector *events, uint32_t event)
{
	vector_for_each(known, events)
		if (*known == event)
			return;
	vector_push(events, event);
}

static struct error *choose(const struct comparison *comparison, const char *flag,
			    const char *typed, size_t choices, uint32_t *chosen)
{
	AUTO_VECTOR string_vector names = { 0 };
	for (size_t i = 0; i < choices; i++)
		vector_push(&names, comparison->events.items[i].name);
	AUTO_FREE char *where = xasprintf(" in %s", comparison->variants.items[0].path);
	return error_prefix(events_find(&names, typed, where, chosen), "%s: ", flag);
}

static struct error *choose_work(struct comparison_builder *builder)
{
	const struct comparison_request *request = builder->request;
	struct comparison *comparison = builder->comparison;
	TRY(choose(comparison, "--every", request->work_event, builder->wall_event,
		   &builder->work_event));
	comparison->work = &comparison->events.items[builder->work_event];
	comparison->work_step = request->work_step;
	if (comparison->work->is_level)
		return error_usage("--every: %s rises and falls, so it measures no work; choose a "
				   "count, such as " ALLOCATIONS,
				   comparison->work->name);
	if (request->work_step_is_duration && strcmp(comparison->work->unit, "ns") != 0)
		return error_usage("--every: %s is not a clock; give a count, such as 100M",
				   comparison->work->name);
	return NULL;
}

struct error *adopt_events(struct comparison_builder *builder, const struct profile *first)
{
	struct comparison *comparison = builder->comparison;
	vector_for_each(event, &first->events)
		vector_push(&comparison->events,
			    (struct compared_event){
				    comparison_keep(comparison, event->name),
				    comparison_keep(comparison, event->unit), event->scale,
				    .is_level = event->kind == EVENT_KIND_SIGNED });
	builder->main_event =
		first->events.items[first->main_event].derived ? first->main_event : 0;
	builder->wall_event = (uint32_t)comparison->events.count;
	vector_push(&comparison->events, (struct compared_event){ WALL_TIME, "ns", 1 });
	vector_for_each(metric, &first->metrics)
		if (!metric->built_in)
			vector_push(
				&comparison->events,
				(struct compared_event){ comparison_keep(comparison, metric->name),
							 "", 1, .is_metric = true });
	vector_for_each(typed, builder->request->events) {
		uint32_t event;
		TRY(choose(comparison, "--event", *typed, comparison->events.count, &event));
		add_once(&builder->chosen_events, event);
	}
	return builder->request->work_event ? choose_work(builder) : NULL;
}

void place_events(const struct comparison_builder *builder, const struct description *description,
		  const struct profile *profile, u32_vector *places)
{
	AUTO_VECTOR VECTOR(struct event_identity) known = { 0 };
	for (uint32_t i = 0; i < builder->wall_event; i++) {
		const struct compared_event *event = &builder->comparison->events.items[i];
		vector_push(&known,
			    (struct event_identity){ event->name, event->unit, event->scale });
	}
	events_place(known.items, known.count, description, true, places);
	/* Then the events that are derived from those. */
	for (size_t i = places->count; i < profile->events.count; i++) {
		vector_push(places, NO_EVENT);
		for (uint32_t place = 0; place < known.count; place++)
			if (!strcmp(known.items[place].name, profile->events.items[i].name))
				*vector_last(places) = place;
	}
}

/* The first run of the base or of `set` that has no count of the event, or NULL. */
static const struct run *run_without(const struct comparison_builder *builder,
				     const struct run_set *set, uint32_t event)
{
	const struct run_set *sides[] = { builder->sets.items, set };
	for (size_t side = 0; side < ARRAY_SIZE(sides); side++)
		vector_for_each(run, &sides[side]->runs)
			if (!run->events[event].counted)
				return run;
	return NULL;
}

static struct error *require_event(const struct comparison_builder *builder,
				   const struct run_set *set, const char *flag, uint32_t event)
{
	const struct run *run = event == NO_EVENT ? NULL : run_without(builder, set, event);
	if (!run)
		return NULL;
	if (event > builder->wall_event)
		return error_failure("%s: %s has no value in %s, as its counts cannot bear that "
				     "ratio; see 'leadsamp report'",
				     flag, builder->comparison->events.items[event].name,
				     run->path);
	if (event == builder->wall_event)
		return error_failure(
			"%s: %s has no wall time%s; choose from %s", flag, run->path,
			filter_is_active(builder->request->query.filter) ? " under a filter" : "",
			run->event_names);
	return error_failure("%s: %s did not count %s, only %s; choose an event that all runs have",
			     flag, run->path, builder->comparison->events.items[event].name,
			     run->event_names);
}

static struct error *refuse_disjoint(const struct comparison_builder *builder,
				     const struct run_set *set)
{
	const struct run *first = builder->sets.items[0].runs.items;
	uint32_t event = 0;
	while (event + 1 < builder->wall_event && !first->events[event].counted)
		event++;
	const struct run *other = run_without(builder, set, event);
	other = other == first ? set->runs.items : other;
	return error_failure("the runs share no event: %s has %s, but %s has %s; record them with "
			     "the same -e",
			     first->path, first->event_names, other->path, other->event_names);
}

static struct error *require_measurement(const struct comparison_builder *builder,
					 const struct run_set *set)
{
	vector_for_each(run, &set->runs)
		if (!run->empty)
			return NULL;
	return error_failure("--fail-over has nothing to judge: %s in %s; %s",
			     filter_is_active(builder->request->query.filter)
				     ? "nothing passes the filters"
				     : "nothing was measured",
			     variant_of(builder, set)->path,
			     filter_is_active(builder->request->query.filter)
				     ? "widen them, so that they fit every variant"
				     : "record while the program is at work");
}

/* A gate must not pass on no counts, nor on another event than the one it was set up for. */
static struct error *check_gate(const struct comparison_builder *builder, const struct run_set *set)
{
	const struct run *run = run_without(builder, set, builder->main_event);
	if (run && !builder->chosen_events.count)
		return error_failure(
			"--fail-over judges the first event, %s, but %s counted only %s; "
			"name one that all runs have with --event",
			builder->comparison->events.items[builder->main_event].name, run->path,
			run->event_names);
	TRY(require_measurement(builder, builder->sets.items));
	return require_measurement(builder, set);
}

struct error *share_events(struct comparison_builder *builder, const struct run_set *set,
			   u32_vector *events)
{
	uint32_t first = 0;
	while (first < builder->wall_event && run_without(builder, set, first))
		first++;
	if (first == builder->wall_event)
		return refuse_disjoint(builder, set);
	vector_for_each(event, &builder->chosen_events) {
		TRY(require_event(builder, set, "--event", *event));
		vector_push(events, *event);
	}
	TRY(require_event(builder, set, "--every", builder->work_event));
	if (!run_without(builder, set, builder->main_event))
		add_once(events, builder->main_event);
	for (uint32_t event = 0; event < builder->comparison->events.count; event++)
		if (!run_without(builder, set, event))
			add_once(events, event);
	return isnan(builder->comparison->limit) ? NULL : check_gate(builder, set);
}
