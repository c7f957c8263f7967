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

struct page_builder {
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
static void take_lines(struct page_builder *builder)
{
	char *rest = arena_strdup(&builder->page->arena, output_text(&builder->memory.output));
	for (char *line; (line = strsep(&rest, "\n")) && rest;)
		add_line(builder->page, line);
	builder->memory.output.buffer.count = 0;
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
static size_t take_table(struct page_builder *builder, struct table *table, bool labels_stay)
{
	struct page *page = builder->page;
	table_print(table, &builder->memory);
	note_omissions(page, table);
	take_lines(builder);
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

static const char *keep_command(struct page_builder *builder, const struct query *query,
				const struct profile *profile, const char *function)
{
	struct profile saved = { .sources = { &(struct profile_source){ builder->look.saved_path },
					      1 } };
	AUTO_FREE char *command =
		command_for(query, builder->look.saved_path ? &saved : profile, function);
	return arena_printf(&builder->page->arena, "%s%s", command,
			    query->view.tree && !query->view.root ? " --tree" : "");
}

static void describe(struct page_builder *builder, const struct query *query,
		     const struct profile *profile, const char *function)
{
	struct page *page = builder->page;
	vector_push(&page->commands, keep_command(builder, query, profile, function));
	page->finding_count = profile->findings.list.count;
	list_orders(page, profile, function ? (struct row_order){ 0 } : builder->question->order);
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
		MAX(subtract_or_zero(builder->look.columns, inert_width(view)), SUBJECT_WIDTH_MIN));
	output_inert(&title, view);
	page->title = arena_strdup(&page->arena, output_text(&title));
}

static void take_row(struct page_builder *builder, const struct call_tree *tree,
		     const struct shown_row *shown, struct page_line *line)
{
	struct arena *arena = &builder->page->arena;
	const struct row_key *key = shown->key;
	line->state = shown->state;
	line->path = shown->path;
	line->rise = subtract_or_zero((size_t)(shown - tree->rows.items), shown->above);
	if (shown->query)
		line->command =
			shown->query == shown[-1].query
				? line[-1].command
				: keep_command(builder, shown->query, &tree->answer->profile, NULL);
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

static struct error *add_answer(struct page_builder *builder, struct query query,
				const char *heading)
{
	struct page *page = builder->page;
	struct kept_answer *answer;
	TRY(answers_get(builder->question->answers, query, &answer));
	describe(builder, &query, &answer->profile, NULL);
	if (heading) {
		print_prose(&builder->memory, STYLE_BOLD, heading);
		take_lines(builder);
	}
	const struct page_order *order = &page->orders.items[page->order];
	CLEANUP(call_tree_deinit)
	struct call_tree tree = {
		builder->question->answers,  builder->open,	   query, order->by,
		builder->question->rows_max, builder->look.columns
	};
	TRY(call_tree_fill(&tree, answer));
	CLEANUP(table_deinit) struct table table = { 0 };
	call_tree_tabulate(&tree, &table);
	vector_for_each(column, &table.columns)
		if (!strcmp(column->label, order->name))
			column->dispensable = 0;
	page->has_more |= tree.has_more;
	page->has_stacks = answer->has_stacks;
	size_t first = take_table(builder, &table, !heading) + 1;
	for (size_t i = 0; i < tree.rows.count; i++)
		take_row(builder, &tree, &tree.rows.items[i], &page->lines.items[first + i]);
	page->first_line = page->first_line ?: first;
	return NULL;
}

static struct error *make_tree(struct page_builder *builder)
{
	struct query query = query_of(builder->question, SORT_BY_FUNCTION);
	query.view = (struct view){ .tree = true, .inlined = query.view.inlined };
	return add_answer(builder, query, NULL);
}

static struct error *make_calls(struct page_builder *builder)
{
	struct query query = query_of(builder->question, SORT_BY_FUNCTION);
	query.view = (struct view){ .tree = true,
				    .inlined = query.view.inlined,
				    .root = builder->question->function,
				    .upward = true };
	TRY(add_answer(builder, query, "Callers"));
	add_line(builder->page, "");
	query.view.upward = false;
	return add_answer(builder, query, "Callees");
}

static struct error *make_code(struct page_builder *builder, bool children)
{
	struct query query = query_of(builder->question, SORT_BY_FUNCTION);
	query.view.children = children;
	CLEANUP(code_listing_deinit) struct code_listing listing = { 0 };
	AUTO_DESTROY(error) *error = code_listing_ask(&listing, builder->question->answers->dataset,
						      &query, builder->question->function);
	if (error)
		return listing.may_be_caller ? make_code(builder, true) : TAKE(error);
	describe(builder, &query, &listing.profile, builder->question->function);
	CLEANUP(table_deinit) struct table table = { 0 };
	builder->page->first_line = tabulate_instructions(&listing, &table);
	take_table(builder, &table, true);
	add_line(builder->page, "");
	print_prose(&builder->memory, STYLE_DIM, listing_note(&listing));
	print_legend(&listing.profile, &builder->memory);
	take_lines(builder);
	return NULL;
}

static struct error *make_findings(struct page_builder *builder)
{
	struct query query = query_of(builder->question, SORT_BY_FUNCTION);
	query.lists_waits = query.ranks_waits = !builder->look.is_live;
	struct kept_answer *answer;
	TRY(answers_get(builder->question->answers, query, &answer));
	const struct profile *profile = &answer->profile;
	describe(builder, &query, profile, NULL);
	print_prose(&builder->memory, STYLE_BOLD,
		    profile->findings.list.count ? "Findings" : "No findings.");
	print_findings(&profile->findings, &builder->memory);
	print_legend(profile, &builder->memory);
	print_longest_waits(profile, &builder->memory);
	take_lines(builder);
	return NULL;
}

static struct error *make_time(struct page_builder *builder)
{
	struct page *page = builder->page;
	struct filter filter = builder->question->filter;
	filter.from_ns = filter.to_ns = filter.from_counts_back = filter.to_counts_back = 0;
	struct query query = { &filter, .event = builder->question->event };
	struct kept_answer *answer;
	TRY(answers_get(builder->question->answers, query, &answer));
	uint64_t length_ns = 0;
	vector_for_each(source, &answer->profile.sources)
		length_ns = MAX(length_ns, source->length_ns);
	for (page->slice_ns = 1000; length_ns / page->slice_ns >= builder->look.columns;)
		page->slice_ns *= round_step_factor(page->slice_ns);
	query.sort = (struct sort){ { FIELD_TIME }, 1 };
	query.slice_ns = page->slice_ns;
	TRY(answers_get(builder->question->answers, query, &answer));
	const struct profile *profile = &answer->profile;
	describe(builder, &query, profile, NULL);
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

static struct error *make(struct page_builder *builder)
{
	const struct question *question = builder->question;
	switch (question->kind) {
	case PAGE_FUNCTIONS:
		return add_answer(builder, query_of(question, SORT_BY_FUNCTION), NULL);
	case PAGE_TREE:
		return make_tree(builder);
	case PAGE_CALLS:
		return make_calls(builder);
	case PAGE_CODE:
		return make_code(builder, question->children);
	case PAGE_THREADS:
		return add_answer(builder,
				  query_of(question, (struct sort){ { FIELD_TID, FIELD_COMM }, 2 }),
				  NULL);
	case PAGE_REGIONS:
		return add_answer(builder, query_of(question, (struct sort){ { FIELD_REGION }, 1 }),
				  NULL);
	case PAGE_TIME:
		return make_time(builder);
	case PAGE_FINDINGS:
		return make_findings(builder);
	case PAGE_HELP:
		for (size_t i = 0; i < ARRAY_SIZE(help); i++)
			add_line(builder->page, help[i]);
	}
	return NULL;
}

bool page_make(struct page *page, const struct question *question, struct open_rows *open,
	       struct page_look look)
{
	struct page_builder builder = {
		page, question, open, look, { .columns = look.columns, .colour = look.colour }
	};
	output_init(&builder.memory.output, OUTPUT_TO_MEMORY, NULL);
	AUTO_DESTROY(error) *error = make(&builder);
	if (error) {
		page_deinit(page);
		builder.memory.output.buffer.count = 0;
		print_prose(&builder.memory, STYLE_YELLOW, error->message);
		take_lines(&builder);
	}
	output_deinit(&builder.memory.output);
	answers_end_page(question->answers);
	return !error;
}
