#include "base/table.h"

#include "base/arithmetic.h"
#include "base/escape.h"

#include <ctype.h>

enum {
	GUTTER = 2,
	TEXT_WIDTH_MIN = 14,
	/* Off a terminal nothing is cut, but one long name must not widen every row. */
	TEXT_WIDTH_ALIGNED_MAX = 60,
};

void table_deinit(struct table *table)
{
	vector_deinit(&table->columns);
	vector_deinit(&table->cells);
	arena_deinit(&table->arena);
}

struct table_column *table_add_column(struct table *table, const char *label, enum column_kind kind)
{
	vector_push(&table->columns,
		    (struct table_column){ arena_strdup(&table->arena, label), kind });
	return vector_last(&table->columns);
}

void table_add(struct table *table, enum style style, const char *text)
{
	struct table_column *column =
		&table->columns.items[table->cells.count % table->columns.count];
	column->cells_width = MAX(column->cells_width, inert_width(text));
	vector_push(&table->cells, (struct table_cell){ arena_strdup(&table->arena, text), style });
}

void table_addf(struct table *table, enum style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	table_add(table, style, text);
}

void table_order_columns(struct table *table)
{
	struct table_column *columns = table->columns.items;
	size_t count = table->columns.count;
	for (size_t next = 1; next < count; next++)
		for (size_t i = next; i && columns[i - 1].place > columns[i].place; i--) {
			struct table_column column = columns[i];
			columns[i] = columns[i - 1];
			columns[i - 1] = column;
			for (size_t at = i; at < table->cells.count; at += count) {
				struct table_cell cell = table->cells.items[at];
				table->cells.items[at] = table->cells.items[at - 1];
				table->cells.items[at - 1] = cell;
			}
		}
}

static size_t total_width(const struct table *table, size_t text_width_max)
{
	size_t total = 0;
	vector_for_each(column, &table->columns)
		if (column->width)
			total += GUTTER + (column->kind == COLUMN_TEXT
						   ? MIN(column->width, text_width_max)
						   : column->width);
	return subtract_or_zero(total, GUTTER);
}

/* Breaks the label after the punctuation that leaves the column narrowest. */
static void fold_label(struct table_column *column)
{
	const char *label = column->label;
	size_t whole = inert_width(label);
	for (const char *at = label; (at = strpbrk(at, "-_:/,")) && *++at;) {
		size_t below = inert_width(at);
		size_t width = MAX(MAX(whole - below, below), column->cells_width);
		if (width < column->width) {
			column->width = width;
			column->fold = (size_t)(at - label);
		}
	}
}

static void reset_widths(struct table *table)
{
	vector_for_each(column, &table->columns) {
		column->width = MAX(column->cells_width, inert_width(column->label));
		column->fold = 0;
	}
}

bool table_fits(struct table *table, size_t columns, size_t text_width)
{
	reset_widths(table);
	if (total_width(table, SIZE_MAX) <= columns)
		return true;
	for (size_t i = table->columns.count; i-- > 0 && total_width(table, SIZE_MAX) > columns;)
		if (table->columns.items[i].is_zeros)
			table->columns.items[i].width = 0;
	vector_for_each(column, &table->columns)
		if (column->width_max && column->width > column->width_max) {
			size_t excess = subtract_or_zero(total_width(table, SIZE_MAX), columns);
			column->width =
				MAX(subtract_or_zero(column->width, excess), column->width_max);
		}
	if (total_width(table, MAX(text_width, TEXT_WIDTH_ALIGNED_MAX)) > columns)
		vector_for_each(column, &table->columns)
			if (column->kind == COLUMN_NUMBER)
				fold_label(column);
	return total_width(table, text_width) <= columns;
}

static bool drop_a_column(struct table *table, int least)
{
	struct table_column *victim = NULL;
	vector_for_each(column, &table->columns)
		if (column->width && column->dispensable >= (victim ? victim->dispensable : least))
			victim = column;
	if (victim)
		victim->width = victim->fold = 0;
	if (victim && victim->is_second_of_pair)
		victim[-1].width = victim[-1].fold = 0;
	return victim;
}

static void drop_columns(struct table *table, int least, size_t columns, size_t text_width)
{
	while (total_width(table, text_width) > columns && drop_a_column(table, least))
		continue;
}

void table_fit(struct table *table, size_t columns)
{
	size_t limit = columns ?: TEXT_WIDTH_ALIGNED_MAX;
	if (!columns)
		reset_widths(table);
	else if (!table_fits(table, columns, TABLE_TEXT_WIDTH_ROOMY) && table->yields_to_text)
		drop_columns(table, table->yields_to_text, columns, TABLE_TEXT_WIDTH_ROOMY);
	if (columns)
		drop_columns(table, 1, columns, TABLE_TEXT_WIDTH_FAIR);
	while (columns && limit > TEXT_WIDTH_MIN && total_width(table, limit) > columns)
		limit--;
	vector_for_each(column, &table->columns)
		if (column->kind == COLUMN_TEXT)
			column->width = MIN(column->width, limit);
	table->fitted = true;
}

static size_t print_within(struct output *output, const struct table_column *column,
			   const char *text)
{
	AUTO_FREE char *shorter = column->shorten && inert_width(text) > column->width
					  ? column->shorten(text, column->width)
					  : NULL;
	return output_inert_within(output, shorter ?: text, column->width);
}

static void print_row(const struct table *table, const struct table_cell *cells,
		      struct destination *destination)
{
	struct output *output = &destination->output;
	size_t owed = 0; /* spaces, held back so that no line ends in them */
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct table_column *column = &table->columns.items[i];
		struct table_cell cell = cells[i];
		if (!column->width)
			continue;
		if (!*cell.text) {
			owed += column->width + GUTTER;
			continue;
		}
		bool to_right = column->kind == COLUMN_NUMBER;
		output_repeat(output, ' ',
			      owed + (to_right ? column->width - inert_width(cell.text) : 0));
		if (cell.style)
			set_style(destination, cell.style);
		size_t used = destination->columns ? print_within(output, column, cell.text)
						   : output_inert(output, cell.text);
		if (cell.style)
			set_style(destination, STYLE_PLAIN);
		owed = GUTTER + (to_right ? 0 : subtract_or_zero(column->width, used));
	}
	output_char(output, '\n');
}

/* One of the two lines of labels, unless it is blank. */
static void print_labels(const struct table *table, bool upper, struct destination *destination)
{
	AUTO_VECTOR VECTOR(struct table_cell) cells = { 0 };
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	bool blank = true;
	vector_for_each(column, &table->columns) {
		const char *text = upper ? arena_copy(&arena, column->label, column->fold)
					 : column->label + column->fold;
		vector_push(&cells, (struct table_cell){ text, STYLE_BOLD });
		blank &= !*text;
	}
	if (!blank)
		print_row(table, cells.items, destination);
}

void table_print_rows(const struct table *table, size_t first, size_t count,
		      struct destination *destination)
{
	print_labels(table, true, destination);
	print_labels(table, false, destination);
	for (size_t row = first; row < first + count; row++)
		print_row(table, table->cells.items + row * table->columns.count, destination);
}

void table_print(struct table *table, struct destination *destination)
{
	if (!table->fitted)
		table_fit(table, destination->columns);
	table_print_rows(table, 0, table->cells.count / MAX(table->columns.count, 1), destination);
}

/* A duration such as 13.2 ms is one word. */
static size_t word_length(const char *text)
{
	size_t length = strcspn(text, " ");
	if (!length || !text[length] || !isdigit((unsigned char)text[length - 1]))
		return length;
	const char *unit = text + length + 1, *after = unit + (*unit && strchr("num", *unit));
	bool is_duration = *after == 's' && !isalpha((unsigned char)after[1]);
	return is_duration ? length + 1 + strcspn(unit, " ") : length;
}

void output_paragraph(struct output *output, const char *text, size_t columns, size_t indent)
{
	/* A command that ends the text is one word, so that it can be pasted. */
	const char *command = strstr(text, ": leadsamp record ");
	for (size_t used = 0; *text;) {
		size_t spaces = strspn(text, " ");
		AUTO_FREE char *word =
			command && text > command
				? xstrdup(text + spaces)
				: xstrndup(text + spaces, word_length(text + spaces));
		text += spaces + strlen(word);
		if (columns && used > indent && used + spaces + inert_width(word) > columns) {
			output_char(output, '\n');
			used = 0;
			spaces = indent;
		}
		output_repeat(output, ' ', spaces);
		used += spaces + output_inert(output, word);
	}
	output_char(output, '\n');
}

void output_styled_paragraph(struct destination *destination, enum style style, const char *text,
			     size_t columns_max, size_t indent)
{
	CLEANUP(output_deinit) struct output wrapped;
	output_init(&wrapped, OUTPUT_TO_MEMORY, NULL);
	output_paragraph(&wrapped, text, MIN(destination->columns, columns_max), indent);
	/* A pager forgets the style at the end of each line. */
	for (const char *line = output_text(&wrapped); *line; line += strcspn(line, "\n") + 1) {
		set_style(destination, style);
		output_bytes(&destination->output, line, strcspn(line, "\n"));
		set_style(destination, STYLE_PLAIN);
		output_char(&destination->output, '\n');
	}
}

void print_ending(struct destination *destination, const char *omitted, const char *command)
{
	if (*omitted) {
		AUTO_FREE char *line = xasprintf("No room for %s; '| less -S' shows all.", omitted);
		output_styled_paragraph(destination, STYLE_DIM, line, SIZE_MAX, GUTTER);
	}
	/* It is not wrapped, so that it can be pasted. */
	output_string(&destination->output, "Next: ");
	set_style(destination, STYLE_BOLD);
	output_inert(&destination->output, command);
	set_style(destination, STYLE_PLAIN);
	output_char(&destination->output, '\n');
}
