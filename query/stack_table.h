/* Numbers the stacks of a cursor's rows, so that equal ones of different blocks are one. */
#pragma once

#include "base/string_table.h"
#include "query/cursor.h"

enum frame_kind {
	FRAME_OF_NO_CODE, /* such as [gap] */
	FRAME_OF_PROGRAM,
	FRAME_OF_LIBRARY,
	FRAME_OF_KERNEL,
	FRAME_OF_WAIT,
	FRAME_KINDS,
};

struct named_frame {
	uint32_t name; /* in `names` */
	uint32_t object; /* the recording's number */
	enum frame_kind kind;
};

struct stack_node {
	uint32_t caller; /* a lower stack, or 0 */
	uint32_t frame;
	uint32_t first_callee; /* most have only one, which thus needs no entry in a map */
};

struct stack_table {
	struct replay *replay;
	struct string_table names;
	VECTOR(struct named_frame) frames;
	VECTOR(struct stack_node) nodes; /* stack 0 has no frames */

	struct map frame_by_name, stack_by_node;
	u32_vector frame_by_function; /* plus one; 0 until it is met */
	struct met_callers *met;
	uint32_t stack_by_kind[READOUT_TAIL + 1]; /* of rows with no code; 0 until it is met */
	u32_vector path;
};

void stack_table_init(struct stack_table *table, struct replay *replay);
void stack_table_deinit(struct stack_table *table);

/* Before the rows of another cursor, which numbers its blocks anew. */
void stack_table_forget_blocks(struct stack_table *table);
/* As in a tree of `report`: a row with no code is [gap] or [tail], and [truncated] may be a root.
 */
uint32_t stack_table_of_row(struct stack_table *table, const struct row_ref *ref);
/* A frame that is no function. */
uint32_t stack_table_mark(struct stack_table *table, const char *name, enum frame_kind kind);
uint32_t stack_table_extend(struct stack_table *table, uint32_t stack, uint32_t frame);
