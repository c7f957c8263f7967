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
	uint32_t number; /* in the table */
};

typedef VECTOR(struct source_stretch) source_stretches;

void source_table_add(byte_vector *table, uint64_t offset, uint32_t line, const char *file);
/* For many questions: all of it, by offset. The files lie in the table. */
void source_table_read(struct cursor table, source_stretches *stretches);
/* Of those, the one that holds the offset; all zeros if none does. */
struct source_stretch source_stretch_at(const source_stretches *stretches, uint64_t offset);
/* The file at that offset, which lies in the table; NULL if it has none. */
const char *source_table_find(struct cursor table, uint64_t offset, uint32_t *line);
