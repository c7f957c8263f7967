#include "script/printer.h"

#include "query/ratios.h"

#include <math.h>

enum {
	KIND_KEYS = 4 * GAP_CAUSES, /* of a kind with its cause */
	WEIGHT_KEY = READOUT_TAIL + 1, /* as a kind */
	LIVE_FUNCTION_SLOTS = 1 << 13,
};

static const struct syntax *const syntaxes[] = {
	[SCRIPT_TEXT] = &text_syntax,
	[SCRIPT_CSV] = &csv_syntax,
	[SCRIPT_JSONL] = &jsonl_syntax,
};

static enum dependence dependence_of(const struct description *description, enum field field)
{
	if (field == FIELD_KIND || field == FIELD_CAUSE || field == FIELD_EVENT)
		return ON_KIND;
	return field_is_code(field)			? ON_FUNCTION
	       : field_is_of_origin(description, field) ? ON_ORIGIN
							: ON_ROW;
}

static size_t function_slots(const struct replay *replay)
{
	return replay_is_live(replay) ? LIVE_FUNCTION_SLOTS : replay_function_count(replay);
}

static size_t key_count(const struct printer *printer, enum dependence dependence)
{
	if (dependence == ON_KIND)
		return KIND_KEYS * printer->layout->description->events.count;
	if (dependence == ON_ORIGIN)
		return ORIGIN_SLOTS;
	return KIND_KEYS + function_slots(printer->replay);
}

static uint64_t key_of(const struct row_ref *ref, enum dependence dependence)
{
	const struct row *row = ref->row;
	if (dependence == ON_ORIGIN)
		return row_ref_origin_key(ref);
	uint64_t kind = (uint64_t)row->cause * 4 + row->kind;
	if (dependence == ON_KIND)
		return (uint64_t)ref->block->event * KIND_KEYS + kind +
		       (ref->role == ROW_OF_WEIGHT ? WEIGHT_KEY : 0);
	return row->location ? KIND_KEYS + (uint64_t)ref->location->function : kind;
}

static void plan_groups(struct printer *printer)
{
	vector_for_each(field, &printer->layout->fields) {
		enum dependence dependence = dependence_of(printer->layout->description, *field);
		struct field_group *last =
			printer->groups.count ? vector_last(&printer->groups) : NULL;
		if (dependence != ON_ROW && last && last->dependence == dependence) {
			last->count++;
			continue;
		}
		struct field_group group = { dependence,
					     *field < FIELDS_BUILT_IN ? printer->syntax->own[*field]
								      : NULL,
					     field, 1 };
		if (dependence != ON_ROW)
			fragments_init(&group.fragments, key_count(printer, dependence),
				       printer->output);
		vector_push(&printer->groups, group);
	}
}

void printer_init(struct printer *printer, struct replay *replay, struct layout *layout,
		  struct destination *destination)
{
	*printer = (struct printer){
		.replay = replay,
		.layout = layout,
		.syntax = syntaxes[layout->request->format],
		.destination = destination,
		.output = &destination->output,
	};
	size_t event_count = layout->description->events.count;
	struct arena *arena = &printer->arena;
	printer->fields =
		arena_alloc(arena, field_count(layout->description) * sizeof(struct heading));
	printer->events = arena_alloc(arena, event_count * sizeof(struct heading));
	printer->metrics = arena_alloc(arena, layout->metrics.count * sizeof(struct heading));
	if (layout_has(layout, FIELD_STACK))
		fragments_init(&printer->frames, function_slots(replay), printer->output);
	if (printer->syntax->fit)
		printer->syntax->fit(printer, layout);
	printer->first_field = layout->fields.items[0];
	plan_groups(printer);
	printer->syntax->begin(printer);
}

void printer_deinit(struct printer *printer)
{
	vector_for_each(group, &printer->groups)
		fragments_deinit(&group->fragments);
	vector_deinit(&printer->groups);
	fragments_deinit(&printer->frames);
	arena_deinit(&printer->arena);
}

static inline void print_cached(struct printer *printer, struct field_group *group,
				const struct line *line)
{
	bool fresh;
	struct output *text =
		fragments_find(&group->fragments, key_of(&line->ref, group->dependence), &fresh);
	for (size_t i = 0; fresh && i < group->count; i++)
		printer->syntax->cell(printer, text, group->fields[i], line);
	output_fragment(printer->output, text);
}

void printer_line(struct printer *printer, const struct line *line)
{
	const struct syntax *syntax = printer->syntax;
	vector_for_each(group, &printer->groups) {
		if (group->own)
			group->own(printer, line);
		else if (group->dependence != ON_ROW)
			print_cached(printer, group, line);
		else
			syntax->cell(printer, printer->output, group->fields[0], line);
	}
	syntax->end_line(printer);
}

struct line_in_layout {
	const struct layout *layout;
	const struct line *line;
};

static struct term term_in_line(const void *context, uint32_t event)
{
	const struct line_in_layout *at = context;
	const uint64_t *count = held_count(line_holding(at->layout, at->line), event);
	const struct row *row = at->line->ref.row;
	return (struct term){
		.count = count ? (double)*count * layout_event(at->layout, event)->scale : 0,
		.unavailable = !count || !row_ref_measures(&at->line->ref, event),
		.throttled = row->kind == READOUT_GAP && row->cause == GAP_THROTTLED,
		.whole = true,
	};
}

double printer_metric(struct printer *printer, const struct line *line, uint32_t number)
{
	return ratio_evaluate(&printer->layout->metrics.items[number], RATIO_OF_TASKS, term_in_line,
			      &(struct line_in_layout){ printer->layout, line });
}

void output_details(struct output *output, const struct detail *details)
{
	const char *separator = "";
	for (const struct detail *detail = details; detail->key; detail++) {
		if (detail->value.type == VALUE_NULL)
			continue;
		output_string(output, separator);
		output_string(output, detail->key);
		output_char(output, '=');
		output_plain_value(output, detail->value);
		separator = " ";
	}
}
