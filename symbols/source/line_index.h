/*
 * Lines from .debug_line alone. From DWARF 5 on it names its own folders, so .debug_info, which is
 * several times its size, need not be read or inflated. All zeros is an empty one.
 */
#pragma once

#include "symbols/source/line_table.h"
#include "symbols/source/spans.h"

struct line_file {
	const char *folder, *name;
};

struct line_unit {
	struct cursor bytes;
	/* These are read when first needed. */
	bool is_read;
	line_table rows;
	VECTOR(struct line_file) files;
	const char *folder; /* where it was compiled */
};

struct line_index {
	struct cursor texts; /* .debug_line_str */
	VECTOR(struct line_unit) units;
	span_vector spans;
};

/* False if a unit is older, damaged or in an unusual form. The bytes must outlive it. */
bool line_index_read(struct line_index *index, struct cursor lines, struct cursor texts);
void line_index_deinit(struct line_index *index);
/* The unit that holds the address, with its rows and files; or NULL. */
const struct line_unit *line_index_find(struct line_index *index, uint64_t address);
