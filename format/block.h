/* The readouts of one chunk, with the dictionaries that they refer to. */
#pragma once

#include "format/records.h"

enum {
	BLOCK_ROWS_MAX = 1 << 16,
	BLOCK_FRAMES_MAX = 1 << 20,
	/* A reader may give a block more rows and origins than it was stored with. */
	ROW_ORIGIN_BITS = 26,
};

/* A node of the block's call tree. */
struct frame {
	uint32_t location; /* the call site */
	uint32_t caller; /* a lower frame, or 0 at the outermost */
};

struct row {
	uint64_t time_ns;
	uint32_t origin : ROW_ORIGIN_BITS;
	uint32_t truncated : 1; /* the stack's outer end is missing */
	uint32_t is_recursive : 1; /* of a call: it lies within another of its name */
	uint32_t clipped : 4; /* enum wait_clip */
	uint32_t location; /* 0 for a gap, and for a tail unless a reader has placed it */
	uint32_t caller; /* the frame that called `location`, or 0 */
	uint16_t number; /* its place before any filter, and so in the block's columns */
	uint8_t kind; /* enum readout_kind */
	uint8_t cause; /* enum gap_cause */
};

/* Of the pieces that a reader cuts a readout into, only the last is counted. */
static inline bool row_is_counted(const struct row *row)
{
	return !(row->clipped & ROW_CONTINUES);
}

/* The part of the ledger that its counts belong to. A tail that was given code counts as sampled.
 */
static inline enum readout_kind row_booked_as(const struct row *row)
{
	return row->kind == READOUT_TAIL && row->location ? READOUT_SAMPLE : row->kind;
}

/* The values of one field, by the rows' numbers. */
struct block_column {
	uint32_t field; /* its place among the description's */
	bool is_text; /* a value is then a place in the block's `text_starts` */
	u64_vector values;
	byte_vector known; /* it may end before the rows do */
};

/* All zeros is an empty block. Reading into one again reuses its memory. */
struct block {
	uint32_t event; /* a leader, or a member that sampled itself */
	uint32_t width; /* count i of a row belongs to event `event + i` */
	/* Each row is then a tail, or a gap if it is inexact. Its last count is its length. */
	bool holds_calls;
	uint64_t callers, text_bytes; /* of all rows, before any filter */
	VECTOR(struct row) rows;
	u64_vector counts; /* `width` for each row */
	VECTOR(struct origin) origins;
	VECTOR(struct location) locations; /* entry 0 stands for none */
	VECTOR(struct frame) frames; /* entry 0 stands for none */
	VECTOR(struct block_column) columns;
	byte_vector text; /* each with a NUL after it */
	u32_vector text_starts;
};

void block_deinit(struct block *block);
void block_copy(struct block *block, const struct block *from);
/* Leaves it with no rows, and only the entries that stand for none. */
void block_reset(struct block *block, uint32_t event, uint32_t width);

/* NULL_VALUE where the row has none. Text holds for as long as the block does. */
struct value block_value(const struct block *block, const struct row *row, uint32_t field,
			 enum field_type type);

static inline uint64_t *block_counts(const struct block *block, size_t row)
{
	return block->counts.items + row * block->width;
}

/* To drop rows: move each one that stays from `index` to `place`, and then cut the rest off. */
static inline void block_keep_row(struct block *block, size_t index, size_t place, struct row row)
{
	memmove(block_counts(block, place), block_counts(block, index),
		block->width * sizeof(uint64_t));
	block->rows.items[place] = row;
}

static inline void block_keep_rows(struct block *block, size_t count)
{
	block->rows.count = count;
	block->counts.count = count * block->width;
}
