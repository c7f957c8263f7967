#include "record/session/metric_plan.h"

#include "base/spelling.h"
#include "record/metrics/packing.h"

void set_options_deinit(struct set_options *options)
{
	vector_deinit(&options->lists);
	vector_deinit(&options->files);
}

/* A set's ratios need all of a group's events to count where the maker's events do. */
static void tie_groups_to_one_kind(struct plan *plan, uint32_t first)
{
	plan_tie_native_events(plan);
	for (uint32_t index = first; plan->core_kinds.count && index < plan->list.events.count;
	     index++) {
		struct event_spec *event = &plan->list.events.items[index];
		const char *cpus = plan_group_cpus(plan, event->leader);
		vector_for_each(kind, &plan->core_kinds)
			if (cpus && !event->cpus && !strcmp(cpus, kind->cpus)) {
				if (event->attr.type == PERF_TYPE_RAW)
					event->attr.type = kind->type;
				event->cpus = cpus;
			}
	}
}

static struct error *try_alone(struct plan *plan, const struct packed_group *group)
{
	struct event_list *list = &plan->list;
	TRY(event_list_parse(list, packed_group_text(&list->arena, group)));
	tie_groups_to_one_kind(plan, 0);
	TRY(event_list_set_periods(list, NULL, NULL));
	AUTO_DESTROY(error) *error = plan_try(plan);
	/* The remedy that follows the cause would be another -e. */
	vector_for_each(event, &list->events)
		if (event->unavailable)
			return error_failure("cannot count %s: %s", event->name,
					     event->unavailable);
	return TAKE(error);
}

static struct error *try_group(void *context, const struct packed_group *group)
{
	struct plan *plan = context;
	struct event_list kept = plan->list;
	size_t notices = plan->notices.count;
	plan->list = (struct event_list){ 0 };
	struct error *error = try_alone(plan, group);
	event_list_deinit(&plan->list);
	plan->list = kept;
	plan->notices.count = notices;
	return error;
}

struct error *plan_add_metric_sets(struct plan *plan, const struct set_options *options)
{
	if (options->files.count && !options->lists.count)
		return error_usage("--metrics-file only defines sets; choose one with -M");
	CLEANUP(metric_sets_deinit) struct metric_sets sets = { 0 };
	CLEANUP(packing_deinit) struct packing packing = { try_group, plan };
	TRY(metric_sets_load(&sets, NULL, &options->files));
	AUTO_VECTOR string_vector wanted = { 0 }, names = { 0 };
	vector_for_each(list, &options->lists)
		split_list(&packing.arena, *list, ", ", &wanted);
	if (options->lists.count && !wanted.count)
		return error_usage("-M needs a set; 'leadsamp list metric' shows them");
	vector_for_each(name, &wanted) {
		const struct metric_set *set;
		TRY(metric_sets_find(&sets, *name, &set) ?: packing_add(&packing, &sets, set));
	}
	size_t first = plan->list.events.count;
	vector_for_each(group, &packing.groups)
		TRY(event_list_parse(&plan->list, packed_group_text(&packing.arena, group)));
	tie_groups_to_one_kind(plan, (uint32_t)first);
	for (size_t index = first; index < plan->list.events.count; index++)
		plan->list.events.items[index].from_metric_set = true;
	vector_for_each(event, &plan->list.events)
		vector_push(&names, event->name);
	struct description *description = &plan->description;
	vector_for_each(constant, &sets.constants)
		vector_push(&description->formulas, arena_strdup(&description->arena, *constant));
	if (wanted.count)
		vector_push(&description->formulas, metric_sets_request(&description->arena, first,
									&options->files, &wanted));
	TRY(packing_print_formulas(&packing, &names, &description->arena, &description->formulas));
	if (packing.groups.count > 1)
		plan_notice(plan,
			    "-M needs %zu groups of events. Where they take turns on the CPU's "
			    "counters, estimates are marked with ~",
			    packing.groups.count);
	return NULL;
}
