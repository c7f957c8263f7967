/* The columns of text rows. Widths are fixed before the first row, from the file's totals. */
#pragma once

#include "script/printer.h"

enum {
	GUTTER = 2,
	ADDRESS_WIDTH = 16,
	NAME_WIDTH_MIN = 18, /* below this, lines wrap rather than lose their names */
};

static inline bool stands_left(const struct layout *layout, enum field field)
{
	enum field_type type = field_spec(layout->description, field)->type;
	return type == FIELD_TYPE_TEXT || type == FIELD_TYPE_FLAG;
}

/* Sets the printer's headings, and drops from `layout` what a terminal has no room for. */
void fit_text_columns(struct printer *printer, struct layout *layout);
