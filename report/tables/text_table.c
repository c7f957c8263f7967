#include "report/tables/text_table.h"

#include "base/arithmetic.h"
#include "base/short_symbol.h"
#include "format/schema.h"
#include "query/ratios.h"
#include "query/sampling_error.h"
#include "query/topdown.h"
#include "report/tables/outline.h"
#include "report/tables/source_text.h"
#include "report/tables/text_cells.h"

#include <inttypes.h>
#include <math.h>

/* From the widest to the narrowest. */
enum detail {
	DETAIL_FULL,
	DETAIL_BRIEF, /* counts to three digits */
	DETAIL_SHARES, /* and only for the main event and the total */
};

/* What a narrow terminal loses: the highest first. */
enum dispensable {
	DROP_LAST = 1,
	DROP_SHARE, /* the bar shows it too */
	DROP_LOWER_SHARE,
	DROP_EVENT,
	DROP_METRIC,
	DROP_OBJECT,
	DROP_LATER_METRIC,
	DROP_HIDDEN,
	DROP_NEARLY_EMPTY,
	DROP_UNAVAILABLE, /* a finding tells of it */
};

/* From left to right. */
enum place {
	PLACE_ORDERING,
	PLACE_NAME,
	PLACE_FIGURES,
	PLACE_OBJECT,
};

enum {
	/* The detail is chosen for the first screen. */
	TRIAL_ROWS = 40,
	OBJECT_WIDTH_SHARE = 6, /* beside a symbol, an object takes a sixth of the terminal */
	OBJECT_WIDTH_MIN = 14,
	SET_EVENTS_SHOWN_MAX = 3,
	HOT_PERCENT = 20,
	WARM_PERCENT = 5,
};

struct column_layout {
	const struct profile *profile;
	const struct lineup *lineup;
	struct sort fields; /* in the order of their columns */
	struct object_names objects;
	size_t columns;
	enum detail detail;
	bool hides_set_events;
	struct table *table;
	struct source_text *source;
};

/* The field that names the code goes after those of its task. */
static struct sort column_order(const struct profile *profile)
{
	const struct sort *sort = &profile->sort;
	enum field last = sort_naming_field(sort);
	struct sort order = *sort;
	order.count = 0;
	if (last == FIELD_OBJECT && !profile->view.tree)
		return *sort;
	for (size_t i = 0; i < sort->count; i++)
		if (sort->fields[i] != last)
			order.fields[order.count++] = sort->fields[i];
	order.fields[order.count++] = last;
	return order;
}

static bool shows_self(const struct column_layout *layout, uint32_t event)
{
	const struct profile *profile = layout->profile;
	return view_has_stacks(&profile->view) && !profile->events.items[event].unavailable &&
	       (event == profile->main_event ||
		(layout->detail == DETAIL_FULL && !profile->view.tree));
}

static bool shows_branches(const struct column_layout *layout, enum field field)
{
	return layout->profile->view.tree && field == sort_naming_field(&layout->fields);
}

static char *shorten_symbol_cell(const char *text, size_t width)
{
	return shorten_after(text, strspn(text, OUTLINE_CHARACTERS), width, shorten_symbol);
}

static char *shorten_srcline_cell(const char *text, size_t width)
{
	return shorten_after(text, strspn(text, OUTLINE_CHARACTERS), width, shorten_path);
}

static bool shows_samples(const struct column_layout *layout, uint32_t event)
{
	return layout->detail == DETAIL_FULL && event == layout->profile->main_event;
}

static bool shows_error(const struct column_layout *layout, uint32_t index)
{
	const struct profile_event *event = &layout->profile->events.items[index];
	return event->is_weighed && !event->unavailable &&
	       (layout->detail == DETAIL_FULL || index == layout->profile->main_event);
}

static struct table_column *add_number_column(struct table *table, const char *label,
					      int dispensable, enum place place)
{
	struct table_column *column = table_add_column(table, label, COLUMN_NUMBER);
	column->dispensable = dispensable;
	column->place = place;
	return column;
}

static void add_field_column(const struct column_layout *layout, enum field field)
{
	struct table_column *column = table_add_column(
		layout->table,
		field == FIELD_TIME ? "time" : sort_field_name(&layout->fields, field),
		sort_field_type(&layout->fields, field) == FIELD_TYPE_TEXT ? COLUMN_TEXT
									   : COLUMN_NUMBER);
	column->place = PLACE_NAME;
	if (field == FIELD_SYMBOL || field == FIELD_ADDRESS)
		column->shorten = shorten_symbol_cell;
	if (!strcmp(column->label, cmdline_field.name))
		column->shorten = shorten_command;
	if (field == FIELD_SRCLINE)
		column->shorten = shorten_srcline_cell;
	if (field == FIELD_OBJECT && sort_naming_field(&layout->fields) != field) {
		column->place = PLACE_OBJECT;
		column->dispensable = DROP_OBJECT;
		/* The column of samples and the last digits go before an object's name is cut. */
		if (layout->detail != DETAIL_FULL || !layout->columns)
			column->width_max =
				MAX(layout->columns / OBJECT_WIDTH_SHARE, OBJECT_WIDTH_MIN);
	}
}

/* Hardly any of it is in the rows of functions. */
static bool is_nearly_empty(const struct profile *profile, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	return index != profile->main_event && event->kind != EVENT_KIND_DURATION &&
	       sort_is_by_code(&profile->sort) &&
	       (event->sampled < METRIC_SAMPLES_MIN ||
		profile->total.amounts[index].samples < METRIC_SAMPLES_MIN);
}

/* The rows that hold memory have little of other events. */
static bool is_beside_heap(const struct profile *profile, uint32_t index)
{
	const struct profile_event *events = profile->events.items;
	return events[profile->main_event].is_weighed && !events[index].is_weighed;
}

static enum dispensable rank_of(const metric_vector *metrics, const struct metric *metric)
{
	if (metric->built_in)
		return metric == metrics->items ? DROP_METRIC : DROP_LATER_METRIC;
	if (!metric->carried || !has_topdown(metrics))
		return DROP_LAST;
	return topdown_part(metric) ? DROP_SHARE : DROP_LOWER_SHARE;
}

static bool is_raw_event(const struct profile *profile, uint32_t event)
{
	return event != profile->main_event && is_event_of_set(profile, event);
}

bool hides_set_events(const struct profile *profile)
{
	size_t count = 0;
	for (uint32_t event = 0; event < profile->events.count; event++)
		count += is_raw_event(profile, event);
	return count > SET_EVENTS_SHOWN_MAX;
}

static bool shows_event(const struct column_layout *layout, uint32_t event)
{
	return !layout->hides_set_events || !is_raw_event(layout->profile, event);
}

/* Whether none of the first rows has any of the event. */
static bool is_zeros(const struct column_layout *layout, uint32_t event)
{
	const struct lineup *lineup = layout->lineup;
	for (size_t i = 1; i < lineup->entries.count && i <= TRIAL_ROWS; i++) {
		const struct profile_row *row = lineup->entries.items[i].row;
		if (!row->key->is_other && row_with_callees(row).amounts[event].count)
			return false;
	}
	return true;
}

static void add_columns(const struct column_layout *layout)
{
	const struct profile *profile = layout->profile;
	layout->table->yields_to_text = DROP_NEARLY_EMPTY;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		if (!shows_event(layout, i))
			continue;
		const struct profile_event *event = &profile->events.items[i];
		bool is_main = i == profile->main_event;
		enum dispensable rank = event->unavailable	      ? DROP_UNAVAILABLE
					: is_nearly_empty(profile, i) ? DROP_NEARLY_EMPTY
					: is_beside_heap(profile, i)  ? DROP_LATER_METRIC
								      : DROP_EVENT;
		enum place place = is_main ? PLACE_ORDERING : PLACE_FIGURES;
		bool zeros = !is_main && is_zeros(layout, i);
		add_number_column(layout->table, event->name, is_main ? 0 : rank, place)->is_zeros =
			zeros;
		if (shows_error(layout, i))
			add_number_column(layout->table, "+-", is_main ? DROP_LAST : rank, place)
				->is_zeros = zeros;
		if (event->estimated) {
			AUTO_FREE char *label = xasprintf("~%s", event->name);
			add_number_column(layout->table, label, is_main ? DROP_LAST : rank, place)
				->is_zeros = zeros;
		}
		if (shows_self(layout, i))
			add_number_column(layout->table, "self", is_main ? DROP_LAST : rank, place)
				->is_zeros = zeros;
		if (is_main && layout->lineup->hides)
			add_number_column(layout->table, "hidden", DROP_HIDDEN, PLACE_FIGURES);
		if (shows_samples(layout, i))
			add_number_column(layout->table, "samples", 0, PLACE_FIGURES);
	}
	vector_for_each(metric, &profile->metrics)
		add_number_column(layout->table, metric->name, rank_of(&profile->metrics, metric),
				  PLACE_FIGURES);
	if (has_topdown(&profile->metrics))
		table_add_column(layout->table, "top-down", COLUMN_WORD)->place = PLACE_FIGURES;
	if (profile->blend_remedy)
		table_add_column(layout->table, "", COLUMN_WORD)->place = PLACE_NAME;
	for (size_t i = 0; i < layout->fields.count; i++)
		add_field_column(layout, layout->fields.fields[i]);
	if (profile->view.annotated)
		table_add_column(layout->table, "source", COLUMN_TEXT)->place = PLACE_NAME;
}

static enum style heat(uint64_t count, uint64_t total)
{
	if (!count)
		return STYLE_DIM;
	uint64_t percent = proportion(100, count, MAX(total, count));
	return percent >= HOT_PERCENT	 ? STYLE_RED
	       : percent >= WARM_PERCENT ? STYLE_GREEN
					 : STYLE_PLAIN;
}

static void add_count(const struct column_layout *layout, const struct profile_row *row,
		      uint32_t index)
{
	const struct profile *profile = layout->profile;
	const struct profile_event *event = &profile->events.items[index];
	if (row_lacks_count(profile, row, index)) {
		bool says_why = !row->key && event->unavailable;
		table_add(layout->table, says_why ? STYLE_YELLOW : STYLE_DIM,
			  says_why ? "unavailable" : "-");
		return;
	}
	uint64_t count = row->amounts[index].count, total = profile->total.amounts[index].count;
	/* Where gains and losses cancel, a share of the total says nothing. */
	bool has_share =
		event->kind != EVENT_KIND_SIGNED ||
		(count <= total && total <= INT64_MAX && !sort_has(&profile->sort, FIELD_TIME));
	enum style style = !row->key ? STYLE_BOLD : has_share ? heat(count, total) : STYLE_PLAIN;
	struct short_text share = format_share(count, has_share ? total : 0);
	bool is_estimate = row_error(profile, row, index) > 0;
	bool is_part = row_has_part(profile, row, index);
	AUTO_FREE char *figure =
		describe_exact_count(event, count, is_estimate || layout->detail != DETAIL_FULL);
	AUTO_FREE char *text = xasprintf("%s%s", is_part ? ">" : is_estimate ? "~" : "", figure);
	if (layout->detail != DETAIL_SHARES || index == profile->main_event)
		table_addf(layout->table, style, "%s %*s", text,
			   SHARE_WIDTH + (layout->detail == DETAIL_FULL), share.text);
	else
		table_addf(layout->table, style, "%s%s",
			   is_estimate && row->key && *share.text ? "~" : "",
			   row->key && *share.text ? share.text : text);
}

static void add_error(const struct column_layout *layout, const struct profile_row *row,
		      uint32_t index)
{
	const struct profile_event *event = &layout->profile->events.items[index];
	double error = row_error(layout->profile, row, index);
	AUTO_FREE char *text = error > 0 ? describe_count(event, error, true) : NULL;
	table_add(layout->table, STYLE_DIM, text ?: "");
}

static void blank_if_repeated(struct table *table, const struct entry *entry, size_t first_cell)
{
	for (size_t i = first_cell; entry->repeats && i < table->cells.count; i++)
		table->cells.items[i].text = "";
}

static void add_event(const struct column_layout *layout, const struct entry *entry, uint32_t index)
{
	const struct profile *profile = layout->profile;
	const struct profile_event *event = &profile->events.items[index];
	const struct profile_row whole = row_with_callees(entry->row), *row = &whole;
	const struct amount *amount = &row->amounts[index];
	size_t first_cell = layout->table->cells.count;
	add_count(layout, row, index);
	if (shows_error(layout, index))
		add_error(layout, row, index);
	if (event->estimated) {
		AUTO_FREE char *text = describe_count(event, amount_estimate(amount), true);
		table_addf(layout->table, STYLE_YELLOW, "~%s", text);
	}
	uint64_t own = entry->row->amounts[index].count,
		 total = profile->total.amounts[index].count;
	if (shows_self(layout, index))
		table_add(layout->table, row->key ? heat(own, total) : STYLE_BOLD,
			  format_share(own, total).text);
	blank_if_repeated(layout->table, entry, first_cell);
	if (index == profile->main_event && layout->lineup->hides)
		table_add(layout->table, STYLE_DIM, format_share(entry->hidden, total).text);
	if (shows_samples(layout, index))
		table_add(layout->table, row->key ? STYLE_DIM : STYLE_BOLD,
			  entry->repeats       ? ""
			  : event->unavailable ? "-"
					       : format_count(amount->samples).text);
}

static void add_metric(const struct column_layout *layout, const struct profile_row *row,
		       const struct metric *metric)
{
	double value = row_metric(layout->profile, row, metric);
	bool estimated = !isnan(value) && metric_is_approximate(layout->profile, metric);
	enum style style = isnan(value) ? STYLE_DIM : row->key ? STYLE_PLAIN : STYLE_BOLD;
	table_addf(layout->table, style, "%s%s", estimated ? "~" : "",
		   format_metric(metric, value).text);
}

static void add_code(const struct column_layout *layout, const struct entry *entry,
		     enum field field)
{
	const struct row_key *key = entry->row->key;
	const char *text = row_key_text(key, field) ?: "";
	enum style style = STYLE_PLAIN;
	if (key->kind != READOUT_SAMPLE || key->is_truncated || key->is_other) {
		style = STYLE_YELLOW;
	} else if (field == FIELD_OBJECT) {
		style = sort_naming_field(&layout->fields) == field ? STYLE_PLAIN : STYLE_DIM;
		text = object_name(&layout->objects, text);
	}
	uint64_t start = field == FIELD_SYMBOL ? row_twin_start(layout->profile, key) : 0;
	if (start)
		text = arena_printf(&layout->table->arena, "%s [at 0x%" PRIx64 "]", text, start);
	if (shows_branches(layout, field))
		table_addf(layout->table, style, "%s%s", entry->text, text);
	else
		table_add(layout->table, style, text);
}

static void add_field(const struct column_layout *layout, const struct entry *entry,
		      enum field field)
{
	const struct row_key *key = entry->row->key;
	struct short_text room;
	const char *text = row_key_label(key, field, &room);
	if (field_is_code(field))
		add_code(layout, entry, field);
	else if (key->is_other)
		table_add(layout->table, STYLE_YELLOW,
			  sort_is_by_code(&layout->fields) ? "" : NAME_OF_OTHER);
	else
		table_add(layout->table, text ? STYLE_PLAIN : STYLE_DIM,
			  text
				  ?: field == FIELD_REGION ? "[outside]"
							   : "[unknown]");
}

static void add_row(const struct column_layout *layout, const struct entry *entry)
{
	const struct profile_row row = row_with_callees(entry->row);
	for (uint32_t event = 0; event < layout->profile->events.count; event++)
		if (shows_event(layout, event))
			add_event(layout, entry, event);
	size_t first_cell = layout->table->cells.count;
	vector_for_each(metric, &layout->profile->metrics)
		add_metric(layout, &row, metric);
	if (has_topdown(&layout->profile->metrics))
		table_add(layout->table, STYLE_PLAIN,
			  topdown_bar(&METRICS_OF_ROW(layout->profile, &row)).text);
	blank_if_repeated(layout->table, entry, first_cell);
	if (layout->profile->blend_remedy)
		table_add(layout->table, STYLE_YELLOW, row.blended ? "*" : "");
	for (size_t i = 0; i < layout->fields.count; i++) {
		if (row.key)
			add_field(layout, entry, layout->fields.fields[i]);
		else
			table_add(layout->table, STYLE_BOLD,
				  i + 1 == layout->fields.count ? "[total]" : "");
	}
}

static void add_source(const struct column_layout *layout, const struct row_key *key)
{
	struct arena *arena = &layout->table->arena;
	const char *text = "";
	int length;
	uint32_t line;
	if (key && split_srcline(key->srcline, &length, &line)) {
		const uint32_t *built =
			map_find(&layout->profile->built_by_srcline, (uintptr_t)key->srcline, 0);
		text = source_text_quote(layout->source,
					 arena_copy(arena, key->srcline, (size_t)length), line,
					 built ? *built : 0, arena);
	}
	table_add(layout->table, STYLE_PLAIN, text);
}

static void fill(const struct column_layout *layout, size_t rows)
{
	add_columns(layout);
	for (size_t i = 0; i < layout->lineup->entries.count && i <= rows; i++) {
		const struct entry *entry = &layout->lineup->entries.items[i];
		add_row(layout, entry);
		if (layout->profile->view.annotated)
			add_source(layout, entry->row->key);
	}
	table_order_columns(layout->table);
}

static void line_up_rest(const struct profile *profile, size_t first, struct lineup *lineup)
{
	struct row_key *key = arena_alloc(&lineup->arena, sizeof(*key));
	*key = row_key_unknown();
	key->is_other = true;
	key->values[sort_naming_field(&profile->sort)].text = NAME_OF_OTHER;
	struct profile_row *rest = arena_alloc(&lineup->arena, sizeof(*rest));
	rest->key = key;
	rest->amounts = arena_alloc(&lineup->arena, profile->events.count * sizeof(struct amount));
	for (size_t i = first; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];
		for (size_t event = 0; event < profile->events.count; event++)
			amount_add(&rest->amounts[event], &row->amounts[event]);
		rest->has_tail |= row->has_tail;
		rest->is_unseen |= row->is_unseen;
	}
	vector_push(&lineup->entries, (struct entry){ rest });
}

/* The functions come first, then [idle], then [other]. */
static int place_of_row(const struct profile *profile, const struct row_key *key)
{
	if (!profile->idle_threads || sort_has(&profile->sort, FIELD_TIME))
		return 0;
	return key->is_other ? 2 : row_is_idle(profile, key);
}

static void line_up_rows(const struct profile *profile, const struct table_request *request,
			 struct lineup *lineup)
{
	size_t count = MIN(request->rows_max, profile->rows.count);
	for (int place = 0; place <= 2; place++)
		for (size_t i = 0; i < count; i++)
			if (place_of_row(profile, profile->rows.items[i].key) == place)
				vector_push(&lineup->entries,
					    (struct entry){ &profile->rows.items[i] });
	lineup->left_out = profile->rows.count - count;
	/* Inclusive counts overlap, so they have no sum. */
	if (request->sums_rest && count < profile->rows.count && !profile->view.children)
		line_up_rest(profile, count, lineup);
}

static void line_up(const struct profile *profile, const struct table_request *request,
		    struct lineup *lineup)
{
	vector_push(&lineup->entries, (struct entry){ &profile->total });
	if (profile->view.tree)
		line_up_tree(profile, request->rows_max, lineup);
	else
		line_up_rows(profile, request, lineup);
}

static bool fits(struct column_layout layout)
{
	CLEANUP(table_deinit) struct table trial = { 0 };
	layout.table = &trial;
	fill(&layout, TRIAL_ROWS);
	return table_fits(&trial, layout.columns,
			  layout.detail == DETAIL_FULL ? TABLE_TEXT_WIDTH_ROOMY
						       : TABLE_TEXT_WIDTH_FAIR);
}

size_t tabulate_profile(const struct profile *profile, const struct table_request *request,
			struct table *table)
{
	size_t columns = request->columns;
	CLEANUP(lineup_deinit) struct lineup lineup = { 0 };
	line_up(profile, request, &lineup);
	CLEANUP(source_text_deinit) struct source_text source = { 0 };
	struct column_layout layout = {
		.profile = profile,
		.lineup = &lineup,
		.fields = column_order(profile),
		.columns = columns,
		.hides_set_events = hides_set_events(profile),
		.table = table,
		.source = &source,
	};
	object_names_init(&layout.objects, profile);
	while (columns && layout.detail < DETAIL_SHARES && !fits(layout))
		layout.detail++;
	fill(&layout, SIZE_MAX);
	object_names_deinit(&layout.objects);
	return lineup.left_out;
}
