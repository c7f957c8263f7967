/* Aligned columns for people to read. Every cell is made inert. */
#pragma once

#include "base/arena.h"
#include "base/terminal.h"

enum {
	/* Dispensable columns go before text is cut shorter than this. */
	TABLE_TEXT_WIDTH_FAIR = 24,
	/* Text is cut to this before any column goes. */
	TABLE_TEXT_WIDTH_ROOMY = 48,
};

enum column_kind {
	COLUMN_NUMBER, /* to the right */
	COLUMN_TEXT, /* to the left, and cut if the terminal is too narrow */
	COLUMN_WORD, /* to the left, and never cut */
};

struct table_column {
	const char *label;
	enum column_kind kind;
	int dispensable; /* above 0, it is left out of a narrow terminal: the highest first */
	bool is_zeros; /* it is left out before any text is cut */
	bool is_second_of_pair; /* the column before it is left out with it */
	int place; /* for table_order_columns() */
	size_t width_max; /* unless 0, its text is cut as far as this before any other is */
	/* May be NULL. A new copy of a text that is too wide, to be tried before cutting it. */
	char *(*shorten)(const char *text, size_t width);
	/* The rest is the table's to set. */
	size_t cells_width;
	size_t fold; /* the bytes of the label that go on a line above the rest */
	size_t width; /* after table_fit(); 0 if it was left out */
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
	int yields_to_text; /* unless 0: columns this dispensable go to keep text roomy */
	bool fitted;
};

void table_deinit(struct table *table);

struct table_column *table_add_column(struct table *table, const char *label,
				      enum column_kind kind);
void table_add(struct table *table, enum style style, const char *text);
void table_addf(struct table *table, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* After the last cell: orders the columns by `place`. Those with equal ones keep their order. */
void table_order_columns(struct table *table);

/* Whether all columns but those of zeros fit, with no text cut shorter than `text_width`. */
bool table_fits(struct table *table, size_t columns, size_t text_width);
/* Settles the widths, after the last cell. table_print() does it if nobody has. */
void table_fit(struct table *table, size_t columns);
void table_print(struct table *table, struct destination *destination);
/* The labels and some rows of a table that was fitted. */
void table_print_rows(const struct table *table, size_t first, size_t count,
		      struct destination *destination);

/* A paragraph, inert, wrapped to `columns` unless that is 0, with later lines indented. */
void output_paragraph(struct output *output, const char *text, size_t columns, size_t indent);
/* The same, no wider than the destination or `columns_max`, and unwrapped off a terminal. */
void output_styled_paragraph(struct destination *destination, enum style style, const char *text,
			     size_t columns_max, size_t indent);
/* How a text for people ends: what had no room, which may be empty, and the command to run next. */
void print_ending(struct destination *destination, const char *omitted, const char *command);
