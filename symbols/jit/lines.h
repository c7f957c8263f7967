/* The lines of a JIT map, and the latest one for each address. All zeros is an empty set. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct jit_line {
	uint64_t start;
	const char *name;
	uint32_t size;
	uint32_t earlier; /* the number of the line before it in its bucket, or 0 */
	bool reported; /* for the set's user */
};

struct jit_lines {
	VECTOR(struct jit_line) all; /* numbered from 1 */
	struct map buckets; /* a power of two and a stretch of that size, to its latest line */
	uint64_t powers; /* a bit for each that has a bucket */
	struct arena names;
};

void jit_lines_deinit(struct jit_lines *lines);

/* False unless the text, which it may change, is blank, a comment or START SIZE NAME. */
bool jit_lines_add(struct jit_lines *lines, char *text);
/* Of the first `count` lines it keeps those that are reported, and returns how many they are. */
size_t jit_lines_prune(struct jit_lines *lines, size_t count);
/* A line's number, or 0 if none holds the address. */
uint32_t jit_lines_find(const struct jit_lines *lines, uint64_t address);

static inline struct jit_line *jit_lines_get(const struct jit_lines *lines, uint32_t number)
{
	return &lines->all.items[number - 1];
}
