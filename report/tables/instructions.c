#include "report/tables/instructions.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "report/tables/report_text.h"
#include "report/tables/source_text.h"
#include "report/tables/text_cells.h"

#include <inttypes.h>

enum {
	LOOP_LANES_MAX = 5,
	MARGIN_BYTES = LOOP_LANES_MAX + 2,
	LOOP_STEPS_FREE = 1 << 20,
	LOOP_STEPS_EACH = 64, /* instruction */
	HOT_PARTS = 10,
	ROWS_WANTED = 8,
};

static bool has_lines_alone(const struct code_listing *listing)
{
	vector_for_each(function, &listing->functions)
		if (!function->has_lines_alone && !function->problem)
			return false;
	return true;
}

const char *listing_note(const struct code_listing *listing)
{
	if (!has_lines_alone(listing))
		return "A sample tends to land just after the instruction that caused it, so look "
		       "at the line above a hot one. Shares are of the function.";
	if (listing->profile.view.children || listing->profile.hides_system_code)
		return "This code has no instructions to show. Shares are of the function.";
	return "This code has no instructions to show. Shares are of the function, without what "
	       "its runtime did for it; --own-code adds that.";
}

struct loop {
	size_t top, bottom;
};

static int shortest_first(const void *left, const void *right)
{
	const struct loop *a = left, *b = right;
	return COMPARE(a->bottom - a->top, b->bottom - b->top) ?: COMPARE(a->top, b->top);
}

struct drawing {
	const struct listed_function *function;
	char (*margins)[MARGIN_BYTES];
	struct map by_address;
	u32_vector last_walk, pending; /* the first has the number of a walk for each instruction */
	uint32_t walks;
	uint64_t steps;
};

static void drawing_deinit(struct drawing *drawing)
{
	map_deinit(&drawing->by_address);
	vector_deinit(&drawing->last_walk);
	vector_deinit(&drawing->pending);
}

/* The innermost that has room for it, or -1. */
static int free_lane(struct drawing *drawing, struct loop loop)
{
	for (int lane = LOOP_LANES_MAX - 1; lane >= 0; lane--) {
		size_t at = loop.top;
		while (at <= loop.bottom && strchr(" -", drawing->margins[at][lane]))
			at++;
		drawing->steps += at - loop.top;
		if (at > loop.bottom)
			return lane;
	}
	return -1;
}

static void draw_loop(char (*margins)[MARGIN_BYTES], struct loop loop, int lane)
{
	for (size_t at = loop.top; at <= loop.bottom; at++)
		margins[at][lane] = at == loop.bottom ? '`' : at == loop.top ? ',' : '|';
	for (int inner = lane + 1; inner <= LOOP_LANES_MAX; inner++)
		for (size_t at = loop.top; at <= loop.bottom; at += MAX(loop.bottom - loop.top, 1))
			margins[at][inner] = margins[at][inner] == ' ' ? '-' : margins[at][inner];
	margins[loop.top][LOOP_LANES_MAX] = '>';
}

/* Whether its top leads to its bottom without leaving it. A computed jump may lead anywhere. */
static bool closes(struct drawing *drawing, struct loop loop)
{
	u32_vector *pending = &drawing->pending;
	uint32_t walk = ++drawing->walks;
	pending->count = 0;
	vector_push(pending, (uint32_t)loop.top);
	while (pending->count) {
		uint32_t index = pending->items[--pending->count];
		if (index < loop.top || index > loop.bottom ||
		    drawing->last_walk.items[index] == walk)
			continue;
		drawing->last_walk.items[index] = walk;
		drawing->steps++;
		const struct instruction *at =
			&drawing->function->instructions.items[index].instruction;
		if (index == loop.bottom || (at->flow == FLOW_JUMP && !at->target))
			return true;
		const uint32_t *target = at->flow == FLOW_JUMP || at->flow == FLOW_BRANCH
						 ? map_find(&drawing->by_address, at->target, 0)
						 : NULL;
		if (target)
			vector_push(pending, *target);
		if (falls_through(at))
			vector_push(pending, index + 1);
	}
	return false;
}

/* Returns how many lanes on the left stay empty. */
static size_t draw_loops(const struct listed_function *function, char (*margins)[MARGIN_BYTES])
{
	CLEANUP(drawing_deinit) struct drawing drawing = { function, margins };
	AUTO_VECTOR VECTOR(struct loop) loops = { 0 };
	size_t count = function->instructions.count, empty = LOOP_LANES_MAX + 1;
	vector_resize(&drawing.last_walk, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct instruction *at = &function->instructions.items[i].instruction;
		memset(margins[i], ' ', MARGIN_BYTES - 1);
		map_set(&drawing.by_address, at->address, 0, i);
		const uint32_t *top = map_find(&drawing.by_address, at->target, 0);
		if (top && at->target && at->flow != FLOW_CALL)
			vector_push(&loops, (struct loop){ *top, i });
	}
	vector_sort(&loops, shortest_first);
	/* Each may take a walk through the whole function, so of very many the longest are left. */
	vector_for_each(loop, &loops) {
		if (drawing.steps > LOOP_STEPS_FREE + count * LOOP_STEPS_EACH)
			break;
		int lane = free_lane(&drawing, *loop);
		if (lane >= 0 && closes(&drawing, *loop))
			draw_loop(margins, *loop, lane);
	}
	for (size_t i = 0; i < count; i++)
		empty = MIN(empty, strspn(margins[i], " "));
	return empty;
}

struct tabulation {
	const struct profile *profile;
	struct table *table;
	const struct listed_function *function;
	struct source_text source;
};

static void add_counts(const struct tabulation *at, const struct amount *amounts)
{
	bool has_any = false;
	for (size_t i = 0; i < at->profile->events.count; i++) {
		const struct profile_event *event = &at->profile->events.items[i];
		uint64_t count = amounts ? amounts[i].count : 0,
			 whole = at->function->amounts[i].count;
		AUTO_FREE char *text = describe_exact_count(event, count, true);
		if (count)
			table_addf(at->table, count > whole / HOT_PARTS ? STYLE_RED : STYLE_GREEN,
				   "%s%s %*s", event->is_weighed && amounts[i].variance ? "~" : "",
				   text, SHARE_WIDTH, format_share(count, whole).text);
		else
			table_add(at->table, STYLE_DIM, amounts && event->unavailable ? "-" : "");
		has_any |= count;
		if (event->estimated) {
			AUTO_FREE char *estimate =
				count ? describe_count(event, amount_estimate(&amounts[i]), true)
				      : NULL;
			table_addf(at->table, STYLE_YELLOW, "%s%s", count ? "~" : "",
				   estimate ?: "");
		}
	}
	if (at->profile->blend_remedy)
		table_add(at->table, STYLE_YELLOW, has_any && at->function->blended ? "*" : "");
}

static void add_remark(const struct tabulation *at, const struct amount *amounts,
		       const char *margin, enum style style, const char *text)
{
	add_counts(at, amounts);
	table_add(at->table, STYLE_DIM, "");
	table_add(at->table, STYLE_DIM, margin);
	table_add(at->table, style, text);
}

static void add_source(struct tabulation *at, const struct counted_instruction *instruction,
		       const char *margin)
{
	struct arena *arena = &at->table->arena;
	/* The lines of the loops that go on below. */
	char *bars = arena_strdup(arena, margin);
	for (char *bar = bars; *bar; bar++)
		*bar = *bar == '|' || *bar == '`' ? '|' : ' ';
	const char *path = instruction->source_file;
	const char *text =
		source_text_quote(&at->source, path, instruction->line, at->function->built, arena);
	add_remark(at, NULL, bars, STYLE_YELLOW,
		   arena_printf(arena, "%s:%u  %s", file_name(path), instruction->line, text));
}

/* It keeps its indentation, which in Python is its structure. */
static void add_line(struct tabulation *at, const struct counted_instruction *line)
{
	struct table *table = at->table;
	const char *path = line->source_file, *text = "[no line]";
	time_t built = at->function->built;
	if (path) {
		text = source_text_fetch(&at->source, path, line->line, built, &table->arena);
		if (!text || !*text)
			text = source_text_quote(&at->source, path, line->line, built,
						 &table->arena);
	}
	table_add(table, STYLE_DIM,
		  path ? arena_printf(&table->arena, "%s:%u", file_name(path), line->line) : "");
	table_add(table, STYLE_DIM, "");
	table_add(table, STYLE_PLAIN, text);
}

static const char *text_of(const struct counted_instruction *at, struct arena *arena)
{
	return at->target ? arena_printf(arena, "%s <%s>", at->instruction.text, at->target)
			  : at->instruction.text;
}

static void add_function(struct tabulation *at, size_t *hottest, uint64_t *most)
{
	const struct listed_function *function = at->function;
	struct table *table = at->table;
	const char *start = function->has_twin ? arena_printf(&table->arena, " [at 0x%" PRIx64 "]",
							      function->start)
					       : "";
	add_remark(at, function->amounts, "", STYLE_BOLD,
		   arena_printf(&table->arena, "%s%s (%s)%s%s", function->symbol, start,
				file_name(function->object), function->problem ? ": " : "",
				function->problem ?: ""));
	AUTO_FREE char(*margins)[MARGIN_BYTES] =
		xcalloc(function->instructions.count + 1, MARGIN_BYTES);
	size_t empty = draw_loops(function, margins);
	vector_for_each(line, &function->instructions) {
		size_t index = (size_t)(line - function->instructions.items);
		if (line->source_file && !function->has_lines_alone &&
		    (!index || line[-1].source_file != line->source_file ||
		     line[-1].line != line->line))
			add_source(at, line, margins[index] + empty);
		if (line->amounts[at->profile->main_event].count > *most) {
			*most = line->amounts[at->profile->main_event].count;
			*hottest = table->cells.count / table->columns.count;
		}
		add_counts(at, line->amounts);
		if (function->has_lines_alone) {
			add_line(at, line);
			continue;
		}
		table_addf(table, STYLE_DIM, "%" PRIx64, line->instruction.address);
		table_add(table, STYLE_DIM, margins[index] + empty);
		table_addf(table, STYLE_PLAIN, "  %s", text_of(line, &table->arena));
	}
}

size_t tabulate_instructions(const struct code_listing *listing, struct table *table)
{
	const struct profile *profile = &listing->profile;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const char *name = profile->events.items[i].name;
		int rank = i == profile->main_event ? 0 : profile->total.amounts[i].count ? 1 : 2;
		table_add_column(table, name, COLUMN_NUMBER)->dispensable = rank;
		if (profile->events.items[i].estimated)
			table_add_column(table, arena_printf(&table->arena, "~%s", name),
					 COLUMN_NUMBER)
				->dispensable = rank;
	}
	if (profile->blend_remedy)
		table_add_column(table, "", COLUMN_WORD);
	table->yields_to_text = 2;
	table_add_column(table, has_lines_alone(listing) ? "srcline" : "address", COLUMN_NUMBER);
	table_add_column(table, "", COLUMN_WORD);
	table_add_column(table, has_lines_alone(listing) ? "source" : "instruction", COLUMN_TEXT);
	struct tabulation at = { profile, table };
	size_t hottest = 0;
	uint64_t most = 0;
	vector_for_each(function, &listing->functions) {
		at.function = function;
		add_function(&at, &hottest, &most);
	}
	source_text_deinit(&at.source);
	return hottest;
}

/* The rows that fit are those around the hottest. */
struct listing_view {
	struct table table;
	size_t hottest;
	const char *note;
};

static void print_rows(const struct report *report, size_t rows, struct destination *destination)
{
	const struct listing_view *view = report->context;
	size_t all = view->table.cells.count / view->table.columns.count;
	print_opening(report, destination);
	output_char(&destination->output, '\n');
	table_print_rows(&view->table, MIN(subtract_or_zero(view->hottest, rows / 2), all - rows),
			 rows, destination);
	output_char(&destination->output, '\n');
	print_prose(destination, STYLE_DIM, view->note);
	print_legend(report->profile, destination);
	CLEANUP(output_deinit) struct output omitted;
	output_init(&omitted, OUTPUT_TO_MEMORY, NULL);
	list_omitted(&omitted, all - rows, "row");
	list_omitted_columns(&view->table, &omitted);
	print_closing(report, output_text(&omitted), destination);
}

void print_instructions_text(const struct query *query, const struct code_listing *listing,
			     struct destination *destination)
{
	const struct profile *profile = &listing->profile;
	struct listing_view view = { .note = listing_note(listing) };
	view.hottest = tabulate_instructions(listing, &view.table);
	vector_for_each(column, &view.table.columns)
		column->place = column->kind == COLUMN_NUMBER && column->dispensable;
	table_order_columns(&view.table);
	table_fit(&view.table, destination->columns);
	/* The listing's total is only its functions', which the opening must not take for all. */
	struct profile narrowed = *profile;
	narrowed.filtered = true;
	struct report report = { query,
				 &narrowed,
				 { .next = NEXT_CALLERS, .subject = listing->typed },
				 .context = &view };
	conclude_listing(listing, &report.conclusions);
	print_to_fit(&report, print_rows, view.table.cells.count / view.table.columns.count,
		     ROWS_WANTED, destination);
	conclusions_deinit(&report.conclusions);
	table_deinit(&view.table);
}

static void write_instruction(struct data_writer *writer, const struct profile *profile,
			      const struct listed_function *function,
			      const struct counted_instruction *at)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const struct instruction *instruction = &at->instruction;
	bool has_address = instruction->text;
	uint64_t offset = has_address ? instruction->address -
						function->instructions.items->instruction.address
				      : 0;
	open_object(writer, NULL);
	write_text(writer, "symbol", function->symbol);
	write_text(writer, "object", function->object);
	write_text(writer, "address",
		   has_address ? arena_printf(&arena, "%s+0x%" PRIx64, function->symbol, offset)
			       : NULL);
	write_value(writer, "file_address",
		    has_address ? ADDRESS_VALUE(instruction->address) : NULL_VALUE);
	write_text(writer, "instruction", text_of(at, &arena));
	write_text(writer, "srcline",
		   at->source_file ? arena_printf(&arena, "%s:%u", at->source_file, at->line)
				   : NULL);
	for (int samples = 0; samples < 2; samples++) {
		open_group(writer, samples ? "samples" : "counts", samples ? 0 : GROUP_BARE_LABELS);
		for (size_t i = 0; i < profile->events.count; i++)
			write_value(writer, profile->events.items[i].name,
				    profile->events.items[i].unavailable
					    ? NULL_VALUE
					    : NUMBER_VALUE(samples ? at->amounts[i].samples
								   : at->amounts[i].count));
		close_group(writer);
	}
	open_group(writer, "estimates", GROUP_OPTIONAL);
	for (size_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].estimated)
			write_value(writer, profile->events.items[i].name,
				    ROUNDED_VALUE(amount_estimate(&at->amounts[i])));
	close_group(writer);
	write_flag(writer, "blended", function->blended);
	close_object(writer);
}

void print_instructions_data(const struct code_listing *listing, enum data_format format,
			     struct destination *destination)
{
	const struct profile *profile = &listing->profile;
	struct data_writer writer = data_writer_to(&destination->output, format);
	if (wants_header(&writer))
		write_instruction(
			&writer, profile, &(struct listed_function){ 0 },
			&(struct counted_instruction){ .amounts = profile->total.amounts });
	if (format != DATA_CSV) {
		open_object(&writer, NULL);
		write_profile(&writer, profile, false);
		open_list(&writer, "rows");
	}
	vector_for_each(function, &listing->functions) {
		if (function->problem)
			write_instruction(
				&writer, profile, function,
				&(struct counted_instruction){ .amounts = function->amounts });
		vector_for_each(instruction, &function->instructions)
			write_instruction(&writer, profile, function, instruction);
	}
	if (format != DATA_CSV) {
		close_list(&writer);
		close_object(&writer);
	}
}
