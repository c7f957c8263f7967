/* What a CPU offers by its maker's tables, whether or not it is this machine's. */
#include "record/list/listing.h"

#include "record/events/one_event.h"

static void keep_texts(struct listing *listing, const string_vector *from, const char *const **to,
		       size_t *count)
{
	*count = from->count;
	*to = (void *)arena_copy(&listing->catalog.arena, from->items,
				 from->count * sizeof(*from->items));
}

struct error *listing_add_set(struct listing *listing, const struct metric_set *set,
			      bool (*can_count)(void *context, const char *event), void *context)
{
	struct arena *arena = &listing->catalog.arena;
	struct vendor_cpu cpu = listing->sets.cpu;
	cpu.cores->counters = cpu.cores->counters ?: USUAL_COUNTERS;
	CLEANUP(packing_deinit) struct packing packing = { try_group_on_paper, &cpu };
	TRY(packing_add(&packing, &listing->sets, set));
	AUTO_VECTOR string_vector groups = { 0 }, formulas = { 0 };
	vector_for_each(group, &packing.groups) {
		for (size_t i = 0; i < group->count; i++)
			if (!can_count(context, group->events[i])) {
				listing->refused++;
				return NULL;
			}
		vector_push(&groups, packed_group_text(arena, group));
	}
	TRY(packing_print_formulas(&packing, NULL, arena, &formulas));
	const char *names = "";
	vector_for_each(packed, &packing.formulas)
		names = arena_printf(arena, "%s%s%s", names,
				     *names ? ", " : "for -M: ", packed->name);
	struct listed_event row = { { set->name, "metric", names }, "", 1, true };
	keep_texts(listing, &groups, &row.groups, &row.group_count);
	keep_texts(listing, &formulas, &row.formulas, &row.formula_count);
	vector_push(&listing->events, row);
	return NULL;
}

/* Only a machine could judge the events of other PMUs, tracepoints and codes, so they pass. */
static bool model_has(void *context, const char *text)
{
	struct listing *listing = context;
	struct arena *arena = &listing->catalog.arena;
	const struct vendor_cpu *cpu = &listing->sets.cpu;
	const char *name = is_slots(text) || is_share_of_slots(text) ? "topdown.slots"
								     : core_event_name(arena, text);
	struct event_spec generic = { 0 };
	if (name)
		resolve_generic(arena, name, &generic);
	bool has = !name || generic.name;
	for (size_t i = 0; i < cpu->core_count; i++)
		has |= name &&
		       vendor_find(arena, &cpu->cores[i], name, &(struct vendor_event){ 0 });
	if (!has)
		findings_add(&listing->findings, FINDING_UNAVAILABLE,
			     "a set is left out, since the table of %s has no event '%s'",
			     cpu->cores->model, text);
	return has;
}

struct error *listing_fill_model(struct listing *listing, const string_vector *patterns)
{
	struct arena *arena = &listing->catalog.arena;
	const struct vendor_cpu *cpu = &listing->sets.cpu;
	if (!cpu->core_count)
		return error_usage(
			"--model: '%s' is no CPU that leadsamp knows; give an id such as "
			"GenuineIntel-6-8F, AuthenticAMD-25-11 or 0x410fd0c0, or a name "
			"such as icelakex, amdzen4 or neoverse-n1",
			cpu->id);
	if (cpu->has_common_names_only)
		findings_add(&listing->findings, FINDING_UNAVAILABLE,
			     "%s is no Arm core that leadsamp knows, so these are the names of the "
			     "architecture, of which it may lack many",
			     cpu->id);
	vector_for_each(set, &listing->sets.list)
		if (listing_matches(patterns, &(struct known_event){ set->name, "metric" }))
			TRY(listing_add_set(listing, set, model_has, listing));
	for (const struct vendor_core *core = cpu->cores; core < cpu->cores + cpu->core_count;
	     core++) {
		AUTO_VECTOR vendor_events events = { 0 };
		vendor_list(arena, core, &events);
		vector_for_each(event, &events) {
			struct known_event known = { vendor_spelling(arena, cpu, core, event->name),
						     "native", "" };
			if (listing_matches(patterns, &known))
				vector_push(&listing->events,
					    (struct listed_event){ known, "", 1,
								   !is_slots(event->name),
								   .has_code = true, event->config,
								   event->config1, event->period });
		}
	}
	return NULL;
}
