#include "report/browse/page.h"

#include "base/escape.h"
#include "base/sparkline.h"
#include "query/ratios.h"
#include "query/replay/pattern.h"
#include "report/tables/command_line.h"
#include "report/tables/instructions.h"
#include "report/tables/legend.h"
#include "report/tables/text_cells.h"
#include "report/tables/text_table.h"
#include "report/tables/waits.h"

static const char *const help[] = {
	"Up Down j k      move; PgUp PgDn b Space, Home End g G",
	"Enter Right      a function's callers and callees; on itself, its instructions",
	"a                its source and instructions",
	"Left Esc u       back, and undo the last choice",
	"/  n N           search, and go to the next or the last match",
	"<  >             sort by the column to the left or to the right",
	"C                count what each function called as well (--children)",
	"f  i             only, or all but, the samples with this function in their stack",
	"H                hide this function, and give its counts to its callers",
	"d  D             only this function's object, or hide that object",
	"t  r             pick a thread, or a region",
	"T                pick a stretch of time: Space marks one end, Enter the other",
	"!                the findings, the notes on the table, and the longest waits",
	"c                the command that prints this view",
	"p  s             in top: freeze the view; save the recent past as a recording",
	"?  h             these keys",
	"q                quit",
};

struct making {
	struct page *page;
	struct dataset *dataset;
	const struct question *question;
	struct page_look look;
	struct destination memory;
};

void page_deinit(struct page *page)
{
	vector_deinit(&page->labels);
	vector_deinit(&page->lines);
	vector_deinit(&page->commands);
	vector_deinit(&page->columns);
	vector_deinit(&page->counts);
	arena_deinit(&page->arena);
	*page = (struct page){ 0 };
}

static void add_line(struct page *page, const char *text)
{
	vector_push(&page->lines, (struct page_line){ text, row_key_unknown() });
}

/* Makes lines of what was printed to memory. */
static void take_lines(struct making *making)
{
	char *rest = arena_strdup(&making->page->arena, output_text(&making->memory.output));
	for (char *line; (line = strsep(&rest, "\n")) && rest;)
		add_line(making->page, line);
	making->memory.output.buffer.count = 0;
}

static void note_omissions(struct page *page, const struct table *table)
{
	const char *names = NULL;
	vector_for_each(column, &table->columns)
		if (!column->width && *column->label)
			names = arena_printf(&page->arena, "%s %s",
					     names ? arena_printf(&page->arena, "%s,", names)
						   : "No room for",
					     column->label);
	if (names)
		page->omission = arena_printf(
			&page->arena, "%s; widen the terminal, or sort by an event.", names);
}

/* The first table's labels stay in place. Returns the line of its first row. */
static size_t take_table(struct making *making, struct table *table, bool labels_stay)
{
	struct page *page = making->page;
	table_print(table, &making->memory);
	note_omissions(page, table);
	take_lines(making);
	size_t rows = table->cells.count / table->columns.count, first = page->lines.count - rows;
	if (!labels_stay)
		return first;
	for (size_t i = 0; i < first; i++)
		vector_push(&page->labels, page->lines.items[i].text);
	memmove(page->lines.items, page->lines.items + first, rows * sizeof(*page->lines.items));
	page->lines.count = rows;
	return 0;
}

static struct query query_of(const struct question *question, struct sort sort)
{
	bool by_code = sort_is_by_code(&sort);
	return (struct query){
		&question->filter,
		sort,
		{ .children = question->children && by_code,
		  .inlined = question->inlined && by_code },
		question->event,
		question->metrics,
	};
}

static void describe(struct making *making, const struct query *query,
		     const struct profile *profile, const char *function)
{
	struct page *page = making->page;
	AUTO_FREE char *command = command_for(query, profile, function);
	vector_push(&page->commands, arena_strdup(&page->arena, command));
	page->finding_count = profile->findings.list.count;
	page->event_count = profile->events.count;
	page->columns.count = 0;
	vector_for_each(event, &profile->events)
		vector_push(&page->columns,
			    event->unavailable ? NULL : arena_strdup(&page->arena, event->name));
	vector_for_each(metric, &profile->metrics)
		vector_push(&page->columns, arena_strdup(&page->arena, metric->name));
	vector_push(&page->columns, "name");
	page->order = making->question->order < page->columns.count ? making->question->order
								    : profile->main_event;
	page->title = arena_printf(&page->arena, "%s%s%s, by %s", profile->sources.items->subject,
				   query->view.children ? ", with callees" : "",
				   profile->filtered ? ", narrowed" : "",
				   page->columns.items[page->order]);
}

struct ordering {
	const struct profile *profile;
	const struct metric *metric; /* NULL for the name */
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ordering *by = context;
	struct profile_row a = row_with_callees(left), b = row_with_callees(right);
	double first = by->metric ? row_metric(by->profile, &a, by->metric) : 0;
	double second = by->metric ? row_metric(by->profile, &b, by->metric) : 0;
	return COMPARE(!!isnan(first), !!isnan(second)) ?: COMPARE(second, first) ?:
		       row_key_compare(&by->profile->sort, a.key, b.key);
}

static void add_profile(struct making *making, struct profile *profile, bool labels_stay)
{
	struct page *page = making->page;
	size_t metric = page->order - profile->events.count;
	if (page->order >= profile->events.count && !profile->view.tree && profile->rows.count)
		qsort_r(profile->rows.items, profile->rows.count, sizeof(struct profile_row),
			compare_rows,
			&(struct ordering){ profile, metric < profile->metrics.count
							     ? &profile->metrics.items[metric]
							     : NULL });
	CLEANUP(table_deinit) struct table table = { 0 };
	AUTO_VECTOR key_vector keys = { 0 };
	tabulate_profile(profile,
			 &(struct table_request){ making->look.columns, making->question->rows_max,
						  true, &keys },
			 &table);
	page->has_more |= keys.count > making->question->rows_max;
	size_t first = take_table(making, &table, labels_stay);
	for (size_t i = 0; i < keys.count; i++) {
		const struct row_key *key = keys.items[i];
		struct row_key *kept = &page->lines.items[first + i].key;
		if (!key || key->kind != READOUT_SAMPLE || key->is_truncated || key->is_other)
			continue;
		kept->tid = key->tid;
		kept->symbol = key->symbol ? arena_strdup(&page->arena, key->symbol) : NULL;
		kept->object = key->object ? arena_strdup(&page->arena, key->object) : NULL;
		kept->region = key->region ? arena_strdup(&page->arena, key->region) : NULL;
		if (!key->symbol)
			continue;
		AUTO_FREE char *function = pattern_for(key->symbol, key->object);
		page->lines.items[first + i].function = arena_strdup(&page->arena, function);
		page->lines.items[first + i].has_twin = row_twin_start(profile, key);
	}
	page->first_line = page->first_line ?: first + 1;
}

static struct error *add_answer(struct making *making, struct query query, const char *heading)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	TRY(dataset_ask(making->dataset, &query, &profile));
	describe(making, &query, &profile, NULL);
	if (heading) {
		print_prose(&making->memory, STYLE_BOLD, heading);
		take_lines(making);
	}
	add_profile(making, &profile, !heading);
	return NULL;
}

static struct error *make_calls(struct making *making)
{
	struct query query = query_of(making->question, SORT_BY_FUNCTION);
	query.view = (struct view){ .tree = true,
				    .inlined = query.view.inlined,
				    .root = making->question->function,
				    .upward = true };
	TRY(add_answer(making, query, "Callers"));
	add_line(making->page, "");
	query.view.upward = false;
	return add_answer(making, query, "Callees");
}

static struct error *make_code(struct making *making, bool children)
{
	struct query query = query_of(making->question, SORT_BY_FUNCTION);
	query.view.children = children;
	CLEANUP(code_listing_deinit) struct code_listing listing = { 0 };
	AUTO_DESTROY(error) *error =
		code_listing_ask(&listing, making->dataset, &query, making->question->function);
	if (error)
		return listing.may_be_caller ? make_code(making, true) : TAKE(error);
	describe(making, &query, &listing.profile, making->question->function);
	CLEANUP(table_deinit) struct table table = { 0 };
	making->page->first_line = tabulate_instructions(&listing, &table);
	take_table(making, &table, true);
	add_line(making->page, "");
	print_prose(&making->memory, STYLE_DIM, SKID_NOTE);
	print_legend(&listing.profile, &making->memory);
	take_lines(making);
	return NULL;
}

static struct error *make_findings(struct making *making)
{
	struct query query = query_of(making->question, SORT_BY_FUNCTION);
	query.lists_waits = !making->look.is_live;
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	TRY(dataset_ask(making->dataset, &query, &profile));
	describe(making, &query, &profile, NULL);
	print_prose(&making->memory, STYLE_BOLD,
		    profile.findings.list.count ? "Findings" : "No findings.");
	print_findings(&profile.findings, &making->memory);
	print_legend(&profile, &making->memory);
	print_longest_waits(&profile, &making->memory);
	take_lines(making);
	return NULL;
}

static struct error *make_time(struct making *making)
{
	struct page *page = making->page;
	if (making->look.is_live)
		return error_failure(
			"top keeps no times; s saves the recent past, for 'leadsamp browse'");
	struct filter filter = making->question->filter;
	filter.from_ns = filter.to_ns = filter.from_counts_back = filter.to_counts_back = 0;
	struct query query = { &filter, .event = making->question->event };
	CLEANUP(profile_deinit) struct profile whole = { 0 };
	TRY(dataset_ask(making->dataset, &query, &whole));
	uint64_t length_ns = 0;
	vector_for_each(source, &whole.sources)
		length_ns = MAX(length_ns, source->length_ns);
	for (page->slice_ns = 1000; length_ns / page->slice_ns >= making->look.columns;)
		page->slice_ns *= round_step_factor(page->slice_ns);
	query.sort = (struct sort){ { FIELD_TIME }, 1 };
	query.slice_ns = page->slice_ns;
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	TRY(dataset_ask(making->dataset, &query, &profile));
	describe(making, &query, &profile, NULL);
	const struct profile_event *event = &profile.events.items[profile.main_event];
	page->unit =
		(struct profile_event){ arena_strdup(&page->arena, event->name),
					arena_strdup(&page->arena, event->unit), event->scale };
	vector_resize(&page->counts, length_ns / page->slice_ns + 1);
	vector_for_each(row, &profile.rows)
		page->counts.items[MIN((uint64_t)row->key->time_ns / page->slice_ns,
				       page->counts.count - 1)] +=
			row->amounts[profile.main_event].count;
	return NULL;
}

void page_show_stretch(struct page *page, size_t first, size_t last)
{
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	uint64_t most = 1;
	vector_for_each(count, &page->counts)
		most = MAX(most, *count);
	vector_for_each(count, &page->counts)
		output_string(&text, sparkline_cell((double)*count, (double)*count / (double)most));
	page->lines.count = 0;
	add_line(page, arena_strdup(&page->arena, output_text(&text)));
	text.buffer.count = 0;
	output_repeat(&text, ' ', first);
	output_repeat(&text, '^', last + 1 - first);
	add_line(page, arena_strdup(&page->arena, output_text(&text)));
	text.buffer.count = 0;
	AUTO_FREE char *top = describe_count(&page->unit, (double)most, true);
	output_printf(&text, "From %s to %s. The tallest bar is %s of ",
		      format_duration(first * page->slice_ns).text,
		      format_duration((last + 1) * page->slice_ns).text, top);
	output_inert(&text, page->unit.name);
	add_line(page, arena_strdup(&page->arena, output_text(&text)));
	add_line(page, "Left and Right move, Space marks one end, Enter narrows to the stretch.");
}

static struct error *make(struct making *making)
{
	const struct question *question = making->question;
	switch (question->kind) {
	case PAGE_FUNCTIONS:
		return add_answer(making, query_of(question, SORT_BY_FUNCTION), NULL);
	case PAGE_CALLS:
		return make_calls(making);
	case PAGE_CODE:
		return make_code(making, question->children);
	case PAGE_THREADS:
		return add_answer(making,
				  query_of(question, (struct sort){ { FIELD_TID, FIELD_COMM }, 2 }),
				  NULL);
	case PAGE_REGIONS:
		return add_answer(making, query_of(question, (struct sort){ { FIELD_REGION }, 1 }),
				  NULL);
	case PAGE_TIME:
		return make_time(making);
	case PAGE_FINDINGS:
		return make_findings(making);
	case PAGE_HELP:
		for (size_t i = 0; i < ARRAY_SIZE(help); i++)
			add_line(making->page, help[i]);
	}
	return NULL;
}

bool page_make(struct page *page, struct dataset *dataset, const struct question *question,
	       struct page_look look)
{
	struct making making = {
		page, dataset, question, look, { .columns = look.columns, .colour = look.colour }
	};
	output_init(&making.memory.output, OUTPUT_TO_MEMORY, NULL);
	AUTO_DESTROY(error) *error = make(&making);
	if (error) {
		page_deinit(page);
		making.memory.output.buffer.count = 0;
		print_prose(&making.memory, STYLE_YELLOW, error->message);
		take_lines(&making);
	}
	output_deinit(&making.memory.output);
	return !error;
}
