/*
 * The source lines of one generated function, as a recording stores them: for each stretch a
 * varint offset in the function, a varint line, and the file's name, or "" for the one before.
 */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct source_stretch {
	uint64_t offset;
	const char *file;
	uint32_t line;
};

void source_table_add(byte_vector *table, uint64_t offset, uint32_t line, const char *file);
/* Steps from a stretch of all zeros through each in turn. */
bool source_table_next(struct cursor *table, struct source_stretch *stretch);
/* The file at that offset, which lies in the table; NULL if it has none. */
const char *source_table_find(struct cursor table, uint64_t offset, uint32_t *line);
