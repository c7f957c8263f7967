/* Aligned columns for people to read. Every cell is made inert. */
#pragma once

#include "base/arena.h"
#include "base/terminal.h"

enum column_kind {
	COLUMN_NUMBER, /* to the right */
	COLUMN_TEXT, /* to the left, and cut if the terminal is too narrow */
	COLUMN_WORD, /* to the left, and never cut */
};

struct table_column {
	const char *label;
	enum column_kind kind;
	int dispensable; /* above 0, it is left out of a narrow terminal: the highest first */
	size_t width;
};

struct table_cell {
	const char *text;
	enum style style;
};

/* All zeros is an empty table. Add the columns, then the cells row by row. */
struct table {
	VECTOR(struct table_column) columns;
	VECTOR(struct table_cell) cells;
	struct arena arena;
};

void table_deinit(struct table *table);

struct table_column *table_add_column(struct table *table, const char *label,
				      enum column_kind kind);
void table_add(struct table *table, enum style style, const char *text);
void table_addf(struct table *table, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

void table_print(struct table *table, struct destination *destination);

/* A paragraph, inert, wrapped to `columns` unless that is 0, with later lines indented. */
void output_paragraph(struct output *output, const char *text, size_t columns, size_t indent);
