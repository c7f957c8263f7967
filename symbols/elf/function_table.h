/* An object's functions, sorted and without overlaps, and how they are chosen. */
#pragma once

#include "base/arena.h"

struct function {
	uint64_t start;
	const char *name; /* NULL where only the range is known */
	uint32_t size;
	uint32_t whole; /* if it is a stretch of one of the table's `nested`, which one, from 1 */
};

/* All zeros is an empty table. */
struct function_table {
	VECTOR(struct function) functions;
	/* Those that overlap, whole and by their starts. The last that holds a place has it. */
	VECTOR(struct function) nested;
	struct arena names;
};

/* The most trusted first. */
enum evidence {
	EVIDENCE_SYMBOL,
	EVIDENCE_LABEL, /* a symbol with no size: `size` is only the most that it could be */
	EVIDENCE_UNWIND, /* a range with no name */
};

/* Among aliases, the likeliest to be the name in the source first. */
enum binding {
	BINDING_GLOBAL,
	BINDING_WEAK,
	BINDING_OLD_VERSION,
	BINDING_LOCAL,
};

/* A claim to a stretch of code. Claims may repeat, nest and overlap. */
struct claim {
	uint64_t start;
	const char *name; /* not owned */
	uint32_t size;
	uint8_t evidence;
	uint8_t binding;
	bool is_local_label : 1; /* it has no type, and so is rarely a function of its own */
	bool second_choice : 1; /* among aliases, as the mark of a section's start is */
	bool indirect : 1; /* the code only picks the function of that name, at load time */
};

typedef VECTOR(struct claim) claim_vector;

void function_table_deinit(struct function_table *table);

/* Fills an empty table, with copies of the names. It reorders `claims`. */
void function_table_settle(struct function_table *table, claim_vector *claims);

/* NULL if no function holds the offset. */
struct function *function_table_find(const struct function_table *table, uint64_t offset);

/* The function of which this is a stretch. */
const struct function *function_table_whole(const struct function_table *table,
					    const struct function *stretch);

/* Below 0 if people would sooner know the code by the name of `a` than by that of `b`. */
int compare_aliases(const struct claim *a, const struct claim *b);
