/* The functions that a JIT map or dump lists, and those at each address. All zeros is none. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"

enum {
	/* Of the different ranges that begin near an address, only so many of the latest count. */
	JIT_PLACES_MAX = 1 << 12,
};

#define UNDATED UINT64_MAX

struct time_span {
	uint64_t from_ns, to_ns;
};

/* What a dump may tell of a function. Either may be empty. */
struct jit_tables {
	struct cursor source; /* see source_table.h */
	struct cursor frames; /* an .eh_frame */
};

struct jit_line {
	uint64_t start;
	const char *name;
	uint32_t size;
	uint32_t doubt; /* the number of the span in which `since_ns` is a guess, or 0 */
	uint64_t since_ns; /* when the code took its place */
	const struct jit_tables *tables; /* or NULL */
	/* For the set's user. */
	uint32_t version; /* of the last map that listed it, from 1; 0 in a dump */
	bool is_sampled, is_shared;
	/* The set fills these. */
	uint32_t serial; /* its number as it would be if no line were ever pruned */
	uint32_t earlier, far_earlier, depth; /* in the chain of the lines with its range */
};

struct jit_place {
	uint32_t latest; /* the number of a line */
	uint32_t next; /* the number of an older place in its bucket, or 0 */
};

struct jit_lines {
	VECTOR(struct jit_line) all; /* numbered from 1, as are the next two */
	VECTOR(struct jit_place) places;
	VECTOR(struct time_span) doubts;
	struct map place_by_range;
	struct map buckets; /* a power of two and a stretch of that size, to its newest place */
	uint64_t powers; /* a bit for each that has a bucket */
	uint64_t bytes; /* that the lines take, roughly */
	uint32_t serials;
	struct arena names;
};

void jit_lines_deinit(struct jit_lines *lines);

static inline bool jit_range_is_valid(uint64_t start, uint64_t size)
{
	return size <= UINT32_MAX && start + size >= start;
}

/* Its range is valid and not empty. The name, which may be NULL, and the tables are copied. */
void jit_lines_insert(struct jit_lines *lines, struct jit_line line);
/*
 * False unless the text, which it may change, is blank, a comment or START SIZE NAME. The line is
 * UNDATED, or none is added if the version before had the same.
 */
bool jit_lines_add(struct jit_lines *lines, char *text, uint32_t version);
/* For each line that was added as UNDATED, in their order and before any other use. */
void jit_lines_date(struct jit_lines *lines, uint32_t number, uint64_t since_ns, uint32_t doubt);
/* For a line's `doubt`. */
uint32_t jit_lines_add_doubt(struct jit_lines *lines, struct time_span span);
/*
 * Forgets the lines that were not sampled and are of a map before `version`, or gave way in a dump
 * before `until_ns`. The others get new numbers.
 */
void jit_lines_prune(struct jit_lines *lines, uint32_t version, uint64_t until_ns);

/*
 * Sets `numbers` to those of lines that hold the address, the latest first. They are those that
 * began within the span and, for each range, the two before it and the one after it.
 */
void jit_lines_find_around(const struct jit_lines *lines, uint64_t address, struct time_span span,
			   u32_vector *numbers);
/* The latest line's number, or 0 if none holds the address. */
uint32_t jit_lines_find(const struct jit_lines *lines, uint64_t address);

static inline struct jit_line *jit_lines_get(const struct jit_lines *lines, uint32_t number)
{
	return &lines->all.items[number - 1];
}
