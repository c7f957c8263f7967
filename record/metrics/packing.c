#include "record/metrics/packing.h"

#include "base/spelling.h"
#include "query/replay/fields.h"
#include "record/events/event_list.h"

void packing_deinit(struct packing *packing)
{
	vector_for_each(packed, &packing->formulas)
		vector_deinit(&packed->steps);
	vector_deinit(&packing->formulas);
	vector_deinit(&packing->groups);
	arena_deinit(&packing->arena);
}

/* What formulas call it: its name= if it has one. */
static const char *name_in_formulas(struct arena *arena, const char *event)
{
	const char *name = strstr(event, "name=");
	return name ? arena_copy(arena, name + 5, strcspn(name + 5, ",/")) : event;
}

/* It is added if it is new. PACKED_EVENTS_MAX if there is no room. */
static size_t place_in(struct packed_group *group, const char *event)
{
	for (size_t place = 0; place < group->count; place++)
		if (same_spelling(group->events[place], event))
			return place;
	if (group->count == PACKED_EVENTS_MAX)
		return PACKED_EVENTS_MAX;
	group->events[group->count] = event;
	return group->count++;
}

static struct error *try_with(const struct packing *packing, struct packed_group *group,
			      const struct metric_set *set, const uint32_t *events, size_t count)
{
	bool fits = place_in(group, *set->events.items) < PACKED_EVENTS_MAX;
	for (size_t i = 0; i < count; i++) {
		const char *event = set->events.items[events[i]];
		if (is_share_of_slots(event))
			fits &= place_in(group, "slots") < PACKED_EVENTS_MAX;
		fits &= place_in(group, event) < PACKED_EVENTS_MAX;
	}
	return fits ? packing->try_group(packing->context, group)
		    : error_failure("a group has more than %d events", PACKED_EVENTS_MAX);
}

/* Puts the events into the first group with room, and notes where in `places`. */
static struct error *place_together(struct packing *packing, const struct metric_set *set,
				    const uint32_t *events, size_t count, uint32_t *places)
{
	for (size_t index = 0;; index++) {
		bool is_new = index == packing->groups.count;
		struct packed_group group =
			is_new ? (struct packed_group){ .by_leader = set->by_leader }
			       : packing->groups.items[index];
		if (!is_new && (group.by_leader != set->by_leader ||
				!same_spelling(*group.events, *set->events.items)))
			continue;
		AUTO_DESTROY(error) *error = try_with(packing, &group, set, events, count);
		if (error && is_new)
			return TAKE(error);
		if (error)
			continue;
		vector_resize(&packing->groups, packing->groups.count + is_new);
		packing->groups.items[index] = group;
		for (size_t i = 0; i < count; i++)
			places[events[i]] =
				(uint32_t)(index * PACKED_EVENTS_MAX +
					   place_in(&group, set->events.items[events[i]]));
		return NULL;
	}
}

/* Some reader's CSV has it beside the metrics. */
static bool is_column(const char *name)
{
	static const char columns[] =
		"blended blocked-time calls cmdline depth elapsed_ns file_address inexact_calls "
		"instruction interval_ns ppid runnable-time runs start start_ns state task-clock "
		"thread-time waker";
	for (enum field field = 0; field < FIELDS_BUILT_IN; field++)
		if (same_spelling(built_in_fields[field].spec.name, name))
			return true;
	return has_word(columns, name);
}

static bool is_shown(const struct metric *metric)
{
	return !metric->built_in && !strchr("_#", *metric->name);
}

static struct error *add_metric(struct packing *packing, const struct metric_set *set,
				const string_vector *names, struct metric *metric)
{
	if (is_column(metric->name))
		return error_usage("a column is already called '%s'; choose another name",
				   metric->name);
	AUTO_FREE uint32_t *places = xcalloc(set->events.count, sizeof(*places));
	AUTO_DESTROY(error) *too_many =
		place_together(packing, set, metric->events.items, metric->events.count, places);
	for (size_t i = 0; too_many && i < metric->events.count; i++)
		TRY(place_together(packing, set, metric->events.items + i, 1, places));
	AUTO_FREE char *text = formula_text(&metric->steps, names->items);
	vector_for_each(earlier, &packing->formulas)
		if (same_spelling(earlier->name, metric->name))
			return same_spelling(earlier->text, text)
				       ? NULL
				       : error_usage("the set at %s has another formula for '%s'; "
						     "rename one of them",
						     earlier->origin, metric->name);
	vector_for_each(step, &metric->steps)
		step->event = places[step->event];
	vector_push(&packing->formulas,
		    (struct packed_formula){ arena_strdup(&packing->arena, metric->name),
					     set->origin, arena_strdup(&packing->arena, text),
					     metric->percent, metric->steps });
	metric->steps = (formula){ 0 };
	return NULL;
}

static struct error *define_formulas(metric_vector *metrics, const string_vector *names,
				     const struct metric_set *set)
{
	for (size_t i = 0; i < set->formulas.count; i++) {
		const char *text = set->formulas.items[i], *origin = set->formula_origins.items[i];
		AUTO_FREE char *name = trimmed_copy(text, strcspn(text, "="));
		const struct metric *earlier = metric_named(metrics, name);
		if (earlier && !earlier->built_in)
			return error_usage("%s: the set already has a formula for '%s'", origin,
					   name);
		TRY(error_prefix(metrics_define(metrics, names, text, false), "%s: ", origin));
	}
	return NULL;
}

/* An event that no shown formula names is there for its own count. */
static struct error *add_unnamed_events(struct packing *packing, const struct metric_sets *sets,
					const struct metric_set *set, string_vector *names)
{
	/* With the constants as events, a branch that this machine does not take stays. */
	vector_for_each(constant, &sets->constants)
		vector_push(names, arena_copy(&packing->arena, *constant, strcspn(*constant, "=")));
	CLEANUP(metrics_deinit) metric_vector metrics = { 0 };
	TRY(metrics_init(&metrics, names, NULL, NULL) ?: define_formulas(&metrics, names, set));
	AUTO_FREE bool *named = xcalloc(names->count, sizeof(*named));
	vector_for_each(metric, &metrics)
		vector_for_each(event, &metric->events)
			named[*event] |= is_shown(metric);
	AUTO_FREE uint32_t *places = xcalloc(set->events.count, sizeof(*places));
	for (uint32_t event = 0; event < set->events.count; event++)
		if (!named[event])
			TRY(place_together(packing, set, &event, 1, places));
	return NULL;
}

struct error *packing_add(struct packing *packing, const struct metric_sets *sets,
			  const struct metric_set *set)
{
	if (!set->events.count || !set->formulas.count)
		return error_usage("%s: the set %s needs events = EVENTS, and a formula",
				   set->origin, set->name);
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(event, &set->events)
		vector_push(&names, name_in_formulas(&packing->arena, *event));
	CLEANUP(metrics_deinit) metric_vector metrics = { 0 };
	TRY(metrics_init(&metrics, &names, NULL, NULL));
	vector_for_each(constant, &sets->constants)
		TRY(metrics_define(&metrics, &names, *constant, true));
	TRY(define_formulas(&metrics, &names, set));
	vector_for_each(metric, &metrics)
		if (is_shown(metric))
			TRY(error_prefix(add_metric(packing, set, &names, metric),
					 "-M %s: ", set->name));
	return error_prefix(add_unnamed_events(packing, sets, set, &names), "-M %s: ", set->name);
}

const char *packed_group_text(struct arena *arena, const struct packed_group *group)
{
	const char *text = "";
	for (size_t i = 0; i < group->count; i++)
		text = arena_printf(arena, "%s%c%s", text, i ? ',' : '{', group->events[i]);
	return arena_printf(arena, "%s}%s", text, group->by_leader ? ":S" : "");
}

struct error *packing_print_formulas(const struct packing *packing, const string_vector *names,
				     struct arena *arena, string_vector *formulas)
{
	if (formulas->count + packing->formulas.count > CARRIED_MAX)
		return error_usage(
			"-M: with the constants, there are more than the limit of %d formulas",
			CARRIED_MAX);
	AUTO_VECTOR string_vector by_place = { 0 }, given = { 0 };
	size_t next = names ? names->count : 0;
	vector_for_each(group, &packing->groups)
		next -= group->count;
	vector_for_each(group, &packing->groups) {
		const char **row = vector_extend(&by_place, PACKED_EVENTS_MAX);
		for (size_t i = 0; i < group->count; i++) {
			row[i] = names ? names->items[next++]
				       : name_in_formulas(arena, group->events[i]);
			vector_push(&given, row[i]);
		}
	}
	CLEANUP(metrics_deinit) metric_vector read = { 0 };
	vector_for_each(packed, &packing->formulas) {
		AUTO_FREE char *text = formula_text(&packed->steps, by_place.items);
		vector_push(formulas, arena_printf(arena, "%s=%s%s", packed->name, text,
						   packed->percent ? " %" : ""));
		TRY(error_prefix(
			metrics_define(&read, names ?: &given, *vector_last(formulas), true),
			"%s: the formula '%s', written out in full: ", packed->origin,
			packed->name));
	}
	return NULL;
}

/* Whether each can have a counter of its own, of those that are not `taken`. */
static bool can_assign(const uint32_t *choices, size_t count, uint32_t taken)
{
	if (!count)
		return true;
	for (uint32_t left = *choices & ~taken; left; left &= left - 1)
		if (can_assign(choices + 1, count - 1, taken | (left & -left)))
			return true;
	return false;
}

static uint32_t counters_for(const struct vendor_cpu *cpu, const char *event)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	uint32_t general = (1U << cpu->cores->counters) - 1;
	struct vendor_event known;
	if (same_spelling(event, "instructions") && cpu->is_intel)
		return general | 1 << FIRST_FIXED_COUNTER;
	if (same_spelling(event, "cycles") && (cpu->is_intel || cpu->is_arm))
		return general | 2 << FIRST_FIXED_COUNTER;
	return vendor_find(&arena, cpu->cores, event, &known) && known.counters ? known.counters
										: general;
}

struct error *try_group_on_paper(void *cpu, const struct packed_group *group)
{
	uint32_t choices[1 + PACKED_EVENTS_MAX] = { counters_for(cpu, "cycles") }, any = *choices;
	size_t count = 1;
	for (size_t i = 0; i < group->count; i++)
		if (!is_slots(group->events[i]) && !is_share_of_slots(group->events[i]))
			any |= choices[count++] = counters_for(cpu, group->events[i]);
	return count <= (size_t)__builtin_popcount(any) && can_assign(choices, count, 0)
		       ? NULL
		       : error_failure("the CPU has too few counters");
}
