#include "script/layout.h"

#include "base/spelling.h"
#include "format/schema.h"
#include "query/ratios.h"

/* FIELDS_BUILT_IN stands for all that the recording declares. */
static const enum field data_order[] = {
	FIELD_KIND,   FIELD_CAUSE,  FIELD_CHUNK,    FIELD_STREAM, FIELD_FILE,	   FIELD_TIME,
	FIELD_CPU,    FIELD_PID,    FIELD_TID,	    FIELD_COMM,	  FIELD_PROCESS,   FIELDS_BUILT_IN,
	FIELD_REGION, FIELD_EVENT,  FIELD_DURATION, FIELD_IP,	  FIELD_SYMBOL,	   FIELD_OBJECT,
	FIELD_COUNTS, FIELD_WEIGHT, FIELD_METRICS,  FIELD_STACK,  FIELD_TRUNCATED,
};

/* Names have no fixed width, so in text they come after the numbers. */
static const enum field text_order[ARRAY_SIZE(data_order)] = {
	FIELD_CHUNK,	 FIELD_STREAM, FIELD_FILE,     FIELD_TIME,	FIELD_CPU,    FIELD_PID,
	FIELD_TID,	 FIELD_COMM,   FIELD_PROCESS,  FIELDS_BUILT_IN, FIELD_REGION, FIELD_KIND,
	FIELD_CAUSE,	 FIELD_EVENT,  FIELD_DURATION, FIELD_COUNTS,	FIELD_WEIGHT, FIELD_METRICS,
	FIELD_TRUNCATED, FIELD_IP,     FIELD_SYMBOL,   FIELD_OBJECT,	FIELD_STACK,
};

/* The usual fields of calls, as far as they have them. In text, the kind's column names the call.
 */
static const enum field call_data_order[] = {
	FIELD_KIND,    FIELD_REGION, FIELD_TIME,      FIELD_DURATION, FIELD_PID,
	FIELD_TID,     FIELD_COMM,   FIELDS_BUILT_IN, FIELD_CAUSE,    FIELD_COUNTS,
	FIELD_METRICS, FIELD_STACK,  FIELD_TRUNCATED, NO_FIELD,
};
static const enum field call_text_order[] = {
	FIELD_TIME,	 FIELD_TID,  FIELD_DURATION, FIELD_COUNTS, FIELD_METRICS,
	FIELDS_BUILT_IN, FIELD_KIND, FIELD_STACK,    NO_FIELD,
};

/* One word of -F. */
struct choice {
	char sign; /* + or -, or 0 */
	enum field field;
	int item; /* one event or metric of the field, or -1 for the whole of it */
};

typedef VECTOR(struct choice) choice_vector;

static size_t place_of(const u32_vector *list, uint32_t value)
{
	size_t place = 0;
	while (place < list->count && list->items[place] != value)
		place++;
	return place;
}

static void set_listed(u32_vector *list, uint32_t value, bool listed)
{
	size_t place = place_of(list, value);
	if (listed && place == list->count)
		vector_push(list, value);
	if (!listed && place < list->count)
		memmove(list->items + place, list->items + place + 1,
			(--list->count - place) * sizeof(*list->items));
}

bool layout_has(const struct layout *layout, enum field field)
{
	return place_of(&layout->fields, field) < layout->fields.count;
}

void layout_drop(struct layout *layout, enum field field)
{
	set_listed(&layout->fields, field, false);
}

/* Why the rows cannot have this field, or NULL. */
static const char *obstacle(const struct layout *layout, enum field field)
{
	const struct script_request *request = layout->request;
	if (field < FIELDS_BUILT_IN && built_in_fields[field].needs_site)
		return "it comes with report --sort";
	if (field == FIELD_WEIGHT && (!request->members || request->raw))
		return "it comes with --members, and not with --raw";
	if (field == FIELD_CHUNK && !request->raw)
		return "it comes with --raw";
	if (field == FIELD_METRICS && !layout->metrics.count)
		return "there are none; define one with --metric";
	if (layout->calls && (field == FIELD_KIND || field == FIELD_REGION))
		return NULL;
	return field_obstacle(layout->description, field,
			      layout->calls ? layout->calls->name : NULL);
}

/* A call has the counts of only the group that its markers read. */
static bool has_event(const struct layout *layout, uint32_t event)
{
	return !layout->calls || layout_event(layout, event)->leader == layout->calls->event;
}

static bool is_default(const struct layout *layout, enum field field)
{
	const struct script_request *request = layout->request;
	bool text = request->format == SCRIPT_TEXT;
	switch (field) {
	case FIELD_STREAM:
		return request->raw;
	case FIELD_KIND:
	case FIELD_PID:
		return !text || request->raw;
	case FIELD_EVENT:
		return !text || request->raw || request->members;
	case FIELD_CAUSE:
	case FIELD_TRUNCATED:
		return !text && !obstacle(layout, field);
	default:
		return !field_is_on_request(layout->description, field) && !obstacle(layout, field);
	}
}

struct name_matcher {
	const char *at;
	size_t longest;
	struct choice best;
	string_vector known;
};

/* The longest name wins, since an event's may hold commas. */
static void try_name(struct name_matcher *matcher, const char *name, enum field field, int item)
{
	size_t length = strlen(name);
	vector_push(&matcher->known, name);
	if (length <= matcher->longest || !spelling_starts_with(matcher->at, name) ||
	    !strchr(", \t\r\n", matcher->at[length]))
		return;
	matcher->longest = length;
	matcher->best.field = field;
	matcher->best.item = item;
}

static struct error *unknown_field(const struct layout *layout, const struct name_matcher *matcher)
{
	AUTO_FREE char *word = xstrndup(matcher->at, strcspn(matcher->at, ", \t\r\n"));
	AUTO_FREE char *suggestion = suggest_spelling(word, &matcher->known);
	struct error *error = error_usage("-F: there is no field '%s'%s%s", word,
					  advice_for_absent_field(word), suggestion);
	if (*suggestion)
		return error;
	error = error_append(error, "; choose among:");
	for (enum field field = 0; field < field_count(layout->description); field++)
		if (!obstacle(layout, field))
			error = error_append(error, " %s", layout_key(layout, field));
	vector_for_each(event, &layout->description->events)
		error = error_append(error, " %s", event->name);
	vector_for_each(metric, &layout->metrics)
		error = error_append(error, " %s", metric->name);
	return error;
}

static struct error *parse_choice(const struct layout *layout, const char **at,
				  choice_vector *choices)
{
	char sign = **at == '+' || **at == '-' ? *(*at)++ : '\0';
	struct name_matcher matcher = { *at, .best.sign = sign };
	for (enum field field = 0; field < field_count(layout->description); field++) {
		try_name(&matcher, layout_key(layout, field), field, -1);
		if (field < FIELDS_BUILT_IN && built_in_fields[field].alias)
			try_name(&matcher, built_in_fields[field].alias, field, -1);
	}
	for (uint32_t i = 0; i < layout->description->events.count; i++)
		try_name(&matcher, layout_event(layout, i)->name, FIELD_COUNTS, (int)i);
	for (uint32_t i = 0; i < layout->metrics.count; i++)
		try_name(&matcher, layout->metrics.items[i].name, FIELD_METRICS, (int)i);
	struct error *error = matcher.longest ? NULL : unknown_field(layout, &matcher);
	vector_deinit(&matcher.known);
	TRY(error);
	if (layout->request->format == SCRIPT_PERF && matcher.best.field != FIELD_COUNTS)
		return error_usage("-F %s: the fields of --format perf are fixed; name only events",
				   layout_key(layout, matcher.best.field));
	const char *why_not = obstacle(layout, matcher.best.field);
	if (matcher.best.field == FIELD_COUNTS && matcher.best.item >= 0 &&
	    !has_event(layout, (uint32_t)matcher.best.item))
		why_not = "these calls have no count of that event";
	if (why_not && sign != '-')
		return error_usage("-F %s: %s", layout_key(layout, matcher.best.field), why_not);
	vector_push(choices, matcher.best);
	*at += matcher.longest;
	return NULL;
}

static struct error *parse_choices(const struct layout *layout, choice_vector *choices)
{
	vector_for_each(list, &layout->request->fields)
		for (const char *at = *list; *(at += strspn(at, ", \t\r\n"));)
			TRY(parse_choice(layout, &at, choices));
	if (layout->request->fields.count && !choices->count)
		return error_usage("-F names no field; write a list such as time,symbol,counts");
	vector_for_each(choice, choices)
		if (!choice->sign != !choices->items[0].sign)
			return error_usage("-F either lists the fields, or changes the usual ones "
					   "with + and -; give each a sign, or none");
	return NULL;
}

static void apply_choice(struct layout *layout, struct choice choice)
{
	bool shown = choice.sign != '-';
	if (choice.field == FIELD_COUNTS || choice.field == FIELD_METRICS) {
		bool counts = choice.field == FIELD_COUNTS;
		u32_vector *items = counts ? &layout->events : &layout->shown_metrics;
		size_t all = counts ? layout->description->events.count : layout->metrics.count;
		for (uint32_t item = 0; item < all; item++)
			if ((choice.item < 0 || item == (uint32_t)choice.item) &&
			    (!counts || has_event(layout, item)))
				set_listed(items, item, shown);
		shown = items->count;
	}
	set_listed(&layout->fields, choice.field, shown);
}

static void put_in_usual_order(struct layout *layout)
{
	const enum field *order = layout->request->format == SCRIPT_TEXT ? text_order : data_order;
	AUTO_VECTOR u32_vector chosen = layout->fields;
	layout->fields = (u32_vector){ 0 };
	for (size_t place = 0; place < ARRAY_SIZE(data_order); place++)
		vector_for_each(field, &chosen)
			if (MIN(*field, (uint32_t)FIELDS_BUILT_IN) == order[place])
				vector_push(&layout->fields, *field);
}

/* A member's row must not lose its number, nor a stack the mark that it is cut short. */
static void add_companions(struct layout *layout)
{
	if (layout_has(layout, FIELD_COUNTS) && !obstacle(layout, FIELD_WEIGHT))
		set_listed(&layout->fields, FIELD_WEIGHT, true);
	if (!layout_has(layout, FIELD_STACK))
		return;
	if (layout->request->format != SCRIPT_TEXT) {
		set_listed(&layout->fields, FIELD_TRUNCATED, true);
		return;
	}
	/* In text it goes below its row. */
	set_listed(&layout->fields, FIELD_STACK, false);
	set_listed(&layout->fields, FIELD_STACK, true);
}

static void add_usual_of_calls(struct layout *layout)
{
	const struct script_request *request = layout->request;
	bool text = request->format == SCRIPT_TEXT;
	for (const enum field *field = text ? call_text_order : call_data_order; *field != NO_FIELD;
	     field++) {
		if (*field != FIELDS_BUILT_IN) {
			if (!obstacle(layout, *field) &&
			    !(*field == FIELD_COUNTS && text && request->hides_counts))
				apply_choice(layout, (struct choice){ '+', *field, -1 });
			continue;
		}
		/* The name of a system call shows its arguments. */
		for (size_t i = 0; i < layout->calls->fields.count && !(text && request->syscalls);
		     i++)
			set_listed(&layout->fields,
				   FIELDS_BUILT_IN + layout->calls->fields.items[i], true);
	}
}

static struct error *choose_fields(struct layout *layout)
{
	AUTO_VECTOR choice_vector choices = { 0 };
	TRY(parse_choices(layout, &choices));
	bool from_defaults = !choices.count || choices.items[0].sign;
	bool of_readouts = from_defaults && !layout->calls;
	if (from_defaults && layout->calls)
		add_usual_of_calls(layout);
	for (enum field field = 0; of_readouts && field < field_count(layout->description); field++)
		if (is_default(layout, field))
			apply_choice(layout, (struct choice){ '+', field, -1 });
	vector_for_each(choice, &choices) {
		apply_choice(layout, *choice);
		layout->named[choice->field] = true;
	}
	if (of_readouts)
		put_in_usual_order(layout);
	if (!from_defaults)
		add_companions(layout);
	return layout->fields.count ? NULL : error_usage("-F leaves no field to print");
}

static struct error *define_metrics(struct layout *layout)
{
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(event, &layout->description->events)
		vector_push(&names, event->name);
	TRY(metrics_of_recording(&layout->metrics, &names, layout->description,
				 layout->request->metrics));
	vector_for_each(metric, &layout->metrics) {
		for (enum field field = 0; field < field_count(layout->description); field++)
			if (!metric->carried &&
			    same_spelling(metric->name, layout_key(layout, field)) &&
			    !field_is_on_request(layout->description, field) &&
			    (!field_obstacle(layout->description, field, NULL) ||
			     field == FIELD_STACK || field == FIELD_TRUNCATED))
				return error_usage(
					"--metric %s: a field has that name; choose another",
					metric->name);
	}
	return NULL;
}

struct error *layout_init(struct layout *layout, const struct replay *replay,
			  const struct script_request *request)
{
	const struct description *description = replay_description(replay);
	layout->request = request;
	layout->description = description;
	if (request->regions || request->syscalls) {
		TRY(replay_check_filter(replay, request->filter));
		layout->calls = &description->call_kinds.items[description_find_calls(
			description, request->filter->calls)];
	}
	layout->named = xcalloc(field_count(description), sizeof(bool));
	layout->unavailable = xcalloc(description->events.count, sizeof(bool));
	for (uint32_t event = 0; event < description->events.count; event++)
		layout->unavailable[event] =
			event_unavailable(description, replay_status(replay), event);
	TRY(define_metrics(layout));
	return choose_fields(layout);
}

void layout_deinit(struct layout *layout)
{
	vector_deinit(&layout->fields);
	vector_deinit(&layout->events);
	vector_deinit(&layout->shown_metrics);
	metrics_deinit(&layout->metrics);
	free(layout->named);
	free(layout->unavailable);
}
