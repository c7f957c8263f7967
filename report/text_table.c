#include "report/text_table.h"

#include "base/arithmetic.h"
#include "report/ratios.h"
#include "report/short_symbol.h"
#include "report/text_cells.h"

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
	DROP_EVENT,
	DROP_METRIC,
	DROP_OBJECT,
	DROP_LATER_METRIC,
	DROP_UNAVAILABLE, /* a finding tells of it */
};

enum {
	/* The detail is chosen for the first screen. */
	TRIAL_ROWS = 40,
	/* Names are cut to this before counts are. */
	ROOMY_TEXT_WIDTH = 48,
	OBJECT_WIDTH_SHARE = 6, /* beside a symbol, an object takes a sixth of the terminal */
	OBJECT_WIDTH_MIN = 14,
	HOT_PERCENT = 20,
	WARM_PERCENT = 5,
};

struct layout {
	const struct profile *profile;
	struct sort fields; /* in the order of their columns */
	struct object_names objects;
	size_t columns;
	enum detail detail;
	struct table *table;
};

/* The symbol goes last, where a long one pushes nothing aside. */
static struct sort column_order(const struct sort *sort)
{
	struct sort order = { 0 };
	for (size_t i = 0; i < sort->count; i++)
		if (sort->fields[i] != SORT_SYMBOL)
			order.fields[order.count++] = sort->fields[i];
	if (order.count < sort->count)
		order.fields[order.count++] = SORT_SYMBOL;
	return order;
}

static bool shows_samples(const struct layout *layout, uint32_t event)
{
	return layout->detail == DETAIL_FULL && event == layout->profile->main_event;
}

static void add_number_column(struct table *table, const char *label, int dispensable)
{
	table_add_column(table, label, COLUMN_NUMBER)->dispensable = dispensable;
}

static void add_field_column(const struct layout *layout, enum sort_field field)
{
	struct table_column *column =
		table_add_column(layout->table, sort_field_name(field),
				 sort_field_is_number(field) ? COLUMN_NUMBER : COLUMN_TEXT);
	if (field == SORT_SYMBOL)
		column->shorten = shorten_symbol;
	if (field == SORT_OBJECT && sort_has(&layout->fields, SORT_SYMBOL)) {
		column->dispensable = DROP_OBJECT;
		column->width_max = MAX(layout->columns / OBJECT_WIDTH_SHARE, OBJECT_WIDTH_MIN);
	}
}

static void add_columns(const struct layout *layout)
{
	const struct profile *profile = layout->profile;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		bool is_main = i == profile->main_event;
		enum dispensable rank = event->unavailable ? DROP_UNAVAILABLE : DROP_EVENT;
		add_number_column(layout->table, event->name, is_main ? 0 : rank);
		if (event->estimated) {
			AUTO_FREE char *label = xasprintf("~%s", event->name);
			add_number_column(layout->table, label, is_main ? DROP_LAST : DROP_EVENT);
		}
		if (shows_samples(layout, i))
			add_number_column(layout->table, "samples", 0);
	}
	vector_for_each(metric, &profile->metrics)
		add_number_column(layout->table, metric->name,
				  !metric->built_in		     ? DROP_LAST
				  : metric == profile->metrics.items ? DROP_METRIC
								     : DROP_LATER_METRIC);
	if (profile->blend_remedy)
		table_add_column(layout->table, "", COLUMN_WORD);
	for (size_t i = 0; i < layout->fields.count; i++)
		add_field_column(layout, layout->fields.fields[i]);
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

static void add_count(const struct layout *layout, const struct profile_row *row, uint32_t index)
{
	const struct profile *profile = layout->profile;
	const struct profile_event *event = &profile->events.items[index];
	if (event->unavailable) {
		table_add(layout->table, row->key ? STYLE_DIM : STYLE_YELLOW,
			  row->key ? "-" : "unavailable");
		return;
	}
	uint64_t count = row->amounts[index].count, total = profile->total.amounts[index].count;
	enum style style = row->key ? heat(count, total) : STYLE_BOLD;
	struct short_text share = format_share(count, total);
	AUTO_FREE char *text = describe_exact_count(event, count, layout->detail != DETAIL_FULL);
	if (layout->detail != DETAIL_SHARES || index == profile->main_event)
		table_addf(layout->table, style, "%s %*s", text,
			   SHARE_WIDTH + (layout->detail == DETAIL_FULL), share.text);
	else
		table_add(layout->table, style, row->key && count ? share.text : text);
}

static void add_event(const struct layout *layout, const struct profile_row *row, uint32_t index)
{
	const struct profile_event *event = &layout->profile->events.items[index];
	const struct amount *amount = &row->amounts[index];
	add_count(layout, row, index);
	if (event->estimated) {
		AUTO_FREE char *text = describe_count(event, amount_estimate(amount), true);
		table_addf(layout->table, STYLE_YELLOW, "~%s", text);
	}
	if (shows_samples(layout, index))
		table_add(layout->table, row->key ? STYLE_DIM : STYLE_BOLD,
			  event->unavailable ? "-" : format_count(amount->samples).text);
}

static void add_metric(const struct layout *layout, const struct profile_row *row,
		       const struct metric *metric)
{
	double value = row_metric(layout->profile, row, metric);
	bool estimated = !isnan(value) && metric_is_estimated(layout->profile, metric);
	enum style style = isnan(value) ? STYLE_DIM : row->key ? STYLE_PLAIN : STYLE_BOLD;
	table_addf(layout->table, style, "%s%s", estimated ? "~" : "",
		   format_metric(metric, value).text);
}

static void add_field(const struct layout *layout, const struct row_key *key, enum sort_field field)
{
	struct table *table = layout->table;
	bool number = sort_field_is_number(field);
	const char *text = number ? NULL : row_key_text(key, field);
	bool of_code = field == SORT_SYMBOL || field == SORT_OBJECT;
	if (number && row_key_number(key, field) >= 0)
		table_addf(table, STYLE_PLAIN, "%d", row_key_number(key, field));
	else if (!text)
		table_add(table, STYLE_DIM, of_code ? "" : "[unknown]");
	else if (of_code && key->kind != READOUT_SAMPLE)
		table_add(table, STYLE_YELLOW, text);
	else if (field == SORT_OBJECT)
		table_add(table, key->symbol ? STYLE_DIM : STYLE_PLAIN,
			  object_name(&layout->objects, text));
	else
		table_add(table, STYLE_PLAIN, text);
}

static void add_row(const struct layout *layout, const struct profile_row *row)
{
	for (uint32_t event = 0; event < layout->profile->events.count; event++)
		add_event(layout, row, event);
	vector_for_each(metric, &layout->profile->metrics)
		add_metric(layout, row, metric);
	if (layout->profile->blend_remedy)
		table_add(layout->table, STYLE_YELLOW, row->blended ? "*" : "");
	for (size_t i = 0; i < layout->fields.count; i++) {
		if (row->key)
			add_field(layout, row->key, layout->fields.fields[i]);
		else
			table_add(layout->table, STYLE_BOLD,
				  i + 1 == layout->fields.count ? "[total]" : "");
	}
}

static void fill(const struct layout *layout, size_t rows)
{
	const struct profile *profile = layout->profile;
	add_columns(layout);
	add_row(layout, &profile->total);
	for (size_t i = 0; i < MIN(rows, profile->rows.count); i++)
		add_row(layout, &profile->rows.items[i]);
}

static bool fits(struct layout layout)
{
	CLEANUP(table_deinit) struct table trial = { 0 };
	layout.table = &trial;
	fill(&layout, TRIAL_ROWS);
	return table_fits(&trial, layout.columns,
			  layout.detail == DETAIL_FULL ? ROOMY_TEXT_WIDTH : TABLE_TEXT_WIDTH_FAIR);
}

void tabulate_profile(const struct profile *profile, size_t columns, struct table *table)
{
	struct layout layout = {
		.profile = profile,
		.fields = column_order(&profile->sort),
		.columns = columns,
		.table = table,
	};
	object_names_init(&layout.objects, profile);
	while (columns && layout.detail < DETAIL_SHARES && !fits(layout))
		layout.detail++;
	fill(&layout, SIZE_MAX);
	object_names_deinit(&layout.objects);
}
