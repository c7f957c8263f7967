/*
 * The line program of one compilation, run into rows. libdw's own mixes the rows of code that the
 * linker dropped, which count from address 0, with those of the code that now lies there.
 */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct line_row {
	uint64_t start, end;
	uint32_t file; /* among those of the compilation */
	uint32_t line;
};

typedef VECTOR(struct line_row) line_table;

/* Fills an empty table from DWARF 2 to 5 at the cursor. Damage ends it at a whole sequence. */
void line_table_read(line_table *table, struct cursor section);
/* The same with a row for each sequence, in no order. Only their addresses mean anything. */
void line_table_outline(line_table *table, struct cursor section);
/* Its tables of folders and files. The cursor has failed unless they are of DWARF 5. */
struct cursor line_table_names(struct cursor section, size_t *offset_bytes);
/* NULL if no row holds the address. */
const struct line_row *line_table_find(const line_table *table, uint64_t address);
