/*
 * The table from which Go's runtime prints its own tracebacks (.gopclntab), as of Go 1.18 and
 * later. Stripping leaves it in. Addresses are linked ones, and texts last as long as the file is
 * open.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/elf/elf_file.h"

enum {
	GO_EXTRAS_CANDIDATES = 16,
};

struct go_table {
	uint32_t function_count; /* 0 for no table */
	uint8_t instruction_bytes, pointer_bytes;
	bool before_1_20;
	uint64_t text; /* the address that functions count from */
	struct cursor names, units, files, values, functions;
	/* One is the address of the data that holds the trees of inlined calls. */
	uint64_t extras_candidates[GO_EXTRAS_CANDIDATES];
	struct cursor extras; /* empty before go_table_read_inlined() */
};

struct go_function {
	uint64_t start, size;
	const char *name;
	struct cursor record;
};

struct go_position {
	const char *file; /* NULL if unknown */
	uint32_t line;
};

/* False, with an empty table, if the file has none that can be read. */
bool go_table_init(struct go_table *table, const struct elf_file *file);
/* The part of that which reads the table's own bytes. */
bool go_table_parse(struct go_table *table, struct cursor bytes);
/* For go_inlined_at(). False if they are not found, as a new Go may lay them out otherwise. */
bool go_table_read_inlined(struct go_table *table, const struct elf_file *file);

/* These are false for a damaged entry, or an address outside Go's code. */
bool go_function_get(const struct go_table *table, uint32_t index, struct go_function *function);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

struct go_position go_position_at(const struct go_table *table, const struct go_function *function,
				  uint64_t address);
/* The line of its `func`. Before Go 1.20, that of its first instruction stands in. */
uint32_t go_start_line(const struct go_table *table, const struct go_function *function);
/*
 * The innermost function that is inlined there, or NULL. It moves `address` to that call, and sets
 * `start_line`, to 0 before Go 1.20.
 */
const char *go_inlined_at(const struct go_table *table, const struct go_function *function,
			  uint64_t *address, uint32_t *start_line);
/* How far the stack pointer lies below its value at the function's entry; -1 if unknown. */
int32_t go_frame_size_at(const struct go_table *table, const struct go_function *function,
			 uint64_t address);
