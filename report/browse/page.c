#include "report/browse/page.h"

#include "base/escape.h"
#include "base/sparkline.h"
#include "query/replay/pattern.h"
#include "report/tables/command_line.h"
#include "report/tables/instructions.h"
#include "report/tables/legend.h"
#include "report/tables/text_cells.h"
#include "report/tables/waits.h"

enum {
	SUBJECT_WIDTH_MIN = 10,
};

static const char *const help[] = {
	"Up Down j k   move; PgUp PgDn b Space, Home End g G",
	"+  -          open a row's callers in place, or with C its callees; close it",
	"e             open all its larger branches; 8> stands for 8 levels of them",
	"E             the whole call tree, from the top down",
	"Enter Right   a function's callers and callees; on itself, its instructions",
	"a             its source and instructions",
	"Left Esc u    back, and undo the last choice",
	"/  n N        search, and go to the next or the last match",
	"<  >          sort by the last or the next column",
	"#  o          sort by samples, or by object; again, by the count",
	"C             count what each function called as well (--children)",
	"f  i          only, or all but, the samples with this function in their stack",
	"H             hide this function, and give its counts to its callers",
	"d  D          only this function's object, or hide that object",
	"t  r          pick a thread, or a region",
	"T             pick a stretch of time; in top, of the recent past",
	"!             the findings, the notes on the table, and the longest waits",
	"c             the command that prints this view",
	"p  s          in top: freeze the view; save the recent past as a recording",
	"?  h          these keys",
	"q             quit",
};

struct making {
	struct page *page;
	const struct question *question;
	struct open_rows *open;
	struct page_look look;
	struct destination memory;
};

void page_deinit(struct page *page)
{
	vector_deinit(&page->labels);
	vector_deinit(&page->lines);
	vector_deinit(&page->commands);
	vector_deinit(&page->orders);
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
	CLEANUP(output_deinit) struct output names;
	output_init(&names, OUTPUT_TO_MEMORY, NULL);
	list_omitted_columns(table, &names);
	if (names.buffer.count)
		page->omission = arena_printf(
			&page->arena, "No room for %s; widen the terminal, or sort by an event.",
			output_text(&names));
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

static void add_order(struct page *page, const char *name, struct row_order by, bool is_chosen)
{
	if (is_chosen)
		page->order = page->orders.count;
	vector_push(&page->orders, (struct page_order){ arena_strdup(&page->arena, name), by });
}

/* An order that these rows cannot have gives way to that of the main event. */
static void list_orders(struct page *page, const struct profile *profile, struct row_order chosen)
{
	page->orders.count = 0;
	for (size_t i = 0; i < profile->events.count; i++)
		if (!profile->events.items[i].unavailable)
			add_order(page, profile->events.items[i].name, (struct row_order){ 0 },
				  i == profile->main_event);
	for (size_t i = 0; i < profile->metrics.count; i++)
		add_order(page, profile->metrics.items[i].name,
			  (struct row_order){ ORDER_BY_METRIC, i },
			  chosen.kind == ORDER_BY_METRIC && chosen.metric == i);
	add_order(page, "samples", (struct row_order){ ORDER_BY_SAMPLES },
		  chosen.kind == ORDER_BY_SAMPLES);
	if (sort_has(&profile->sort, FIELD_OBJECT))
		add_order(page, "object", (struct row_order){ ORDER_BY_OBJECT },
			  chosen.kind == ORDER_BY_OBJECT);
	add_order(page, "name", (struct row_order){ ORDER_BY_NAME }, chosen.kind == ORDER_BY_NAME);
}

static const char *keep_command(struct making *making, const struct query *query,
				const struct profile *profile, const char *function)
{
	struct profile saved = { .sources = { &(struct profile_source){ making->look.saved_path },
					      1 } };
	AUTO_FREE char *command =
		command_for(query, making->look.saved_path ? &saved : profile, function);
	return arena_printf(&making->page->arena, "%s%s", command,
			    query->view.tree && !query->view.root ? " --tree" : "");
}

static void describe(struct making *making, const struct query *query,
		     const struct profile *profile, const char *function)
{
	struct page *page = making->page;
	vector_push(&page->commands, keep_command(making, query, profile, function));
	page->finding_count = profile->findings.list.count;
	list_orders(page, profile, function ? (struct row_order){ 0 } : making->question->order);
	const char *view = arena_printf(&page->arena, "%s%s%s, by %s",
					query->view.tree && !query->view.root ? ", call tree" : "",
					query->view.children ? ", with callees" : "",
					profile->filtered ? ", narrowed" : "",
					page->orders.items[page->order].name);
	/* A long command must not push out what the view is. */
	CLEANUP(output_deinit) struct output title;
	output_init(&title, OUTPUT_TO_MEMORY, NULL);
	output_inert_within(
		&title, profile->sources.items->subject,
		MAX(subtract_or_zero(making->look.columns, inert_width(view)), SUBJECT_WIDTH_MIN));
	output_inert(&title, view);
	page->title = arena_strdup(&page->arena, output_text(&title));
}

static void take_row(struct making *making, const struct call_tree *tree,
		     const struct shown_row *shown, struct page_line *line)
{
	struct arena *arena = &making->page->arena;
	const struct row_key *key = shown->key;
	line->state = shown->state;
	line->path = shown->path;
	line->rise = subtract_or_zero((size_t)(shown - tree->rows.items), shown->above);
	if (shown->query)
		line->command =
			shown->query == shown[-1].query
				? line[-1].command
				: keep_command(making, shown->query, &tree->answer->profile, NULL);
	if (key->kind != READOUT_SAMPLE || key->is_truncated || key->is_other)
		return;
	line->key.tid = key->tid;
	line->key.symbol = key->symbol ? arena_strdup(arena, key->symbol) : NULL;
	line->key.object = key->object ? arena_strdup(arena, key->object) : NULL;
	line->key.region = key->region ? arena_strdup(arena, key->region) : NULL;
	if (!key->symbol)
		return;
	AUTO_FREE char *function = pattern_for(key->symbol, key->object);
	line->function = arena_strdup(arena, function);
	line->has_twin = shown->has_twin;
}

static struct error *add_answer(struct making *making, struct query query, const char *heading)
{
	struct page *page = making->page;
	struct kept_answer *answer;
	TRY(answers_get(making->question->answers, query, &answer));
	describe(making, &query, &answer->profile, NULL);
	if (heading) {
		print_prose(&making->memory, STYLE_BOLD, heading);
		take_lines(making);
	}
	const struct page_order *order = &page->orders.items[page->order];
	CLEANUP(call_tree_deinit)
	struct call_tree tree = { making->question->answers,  making->open,	   query, order->by,
				  making->question->rows_max, making->look.columns };
	TRY(call_tree_fill(&tree, answer));
	CLEANUP(table_deinit) struct table table = { 0 };
	call_tree_tabulate(&tree, &table);
	vector_for_each(column, &table.columns)
		if (!strcmp(column->label, order->name))
			column->dispensable = 0;
	page->has_more |= tree.has_more;
	page->has_stacks = answer->has_stacks;
	size_t first = take_table(making, &table, !heading) + 1;
	for (size_t i = 0; i < tree.rows.count; i++)
		take_row(making, &tree, &tree.rows.items[i], &page->lines.items[first + i]);
	page->first_line = page->first_line ?: first;
	return NULL;
}

static struct error *make_tree(struct making *making)
{
	struct query query = query_of(making->question, SORT_BY_FUNCTION);
	query.view = (struct view){ .tree = true, .inlined = query.view.inlined };
	return add_answer(making, query, NULL);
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
	AUTO_DESTROY(error) *error = code_listing_ask(&listing, making->question->answers->dataset,
						      &query, making->question->function);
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
	query.lists_waits = query.ranks_waits = !making->look.is_live;
	struct kept_answer *answer;
	TRY(answers_get(making->question->answers, query, &answer));
	const struct profile *profile = &answer->profile;
	describe(making, &query, profile, NULL);
	print_prose(&making->memory, STYLE_BOLD,
		    profile->findings.list.count ? "Findings" : "No findings.");
	print_findings(&profile->findings, &making->memory);
	print_legend(profile, &making->memory);
	print_longest_waits(profile, &making->memory);
	take_lines(making);
	return NULL;
}

static struct error *make_time(struct making *making)
{
	struct page *page = making->page;
	struct filter filter = making->question->filter;
	filter.from_ns = filter.to_ns = filter.from_counts_back = filter.to_counts_back = 0;
	struct query query = { &filter, .event = making->question->event };
	struct kept_answer *answer;
	TRY(answers_get(making->question->answers, query, &answer));
	uint64_t length_ns = 0;
	vector_for_each(source, &answer->profile.sources)
		length_ns = MAX(length_ns, source->length_ns);
	for (page->slice_ns = 1000; length_ns / page->slice_ns >= making->look.columns;)
		page->slice_ns *= round_step_factor(page->slice_ns);
	query.sort = (struct sort){ { FIELD_TIME }, 1 };
	query.slice_ns = page->slice_ns;
	TRY(answers_get(making->question->answers, query, &answer));
	const struct profile *profile = &answer->profile;
	describe(making, &query, profile, NULL);
	const struct profile_event *event = &profile->events.items[profile->main_event];
	page->unit =
		(struct profile_event){ arena_strdup(&page->arena, event->name),
					arena_strdup(&page->arena, event->unit), event->scale };
	vector_resize(&page->counts, length_ns / page->slice_ns + 1);
	vector_for_each(row, &profile->rows)
		page->counts.items[MIN((uint64_t)row->key->time_ns / page->slice_ns,
				       page->counts.count - 1)] +=
			row->amounts[profile->main_event].count;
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
	case PAGE_TREE:
		return make_tree(making);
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

bool page_make(struct page *page, const struct question *question, struct open_rows *open,
	       struct page_look look)
{
	struct making making = {
		page, question, open, look, { .columns = look.columns, .colour = look.colour }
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
	answers_end_page(question->answers);
	return !error;
}
