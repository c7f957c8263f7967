/* Cuts a run into slices of time or rows of work, and shares counts out among them, to the unit. */
#pragma once

#include "base/arithmetic.h"
#include "base/map.h"
#include "base/vector.h"

/* Slices of equal length. What came before the first belongs to it. */
struct slices {
	uint64_t from_ns, step_ns;
};

static inline uint64_t slice_at(struct slices slices, uint64_t time_ns)
{
	return subtract_or_zero(time_ns, slices.from_ns) / slices.step_ns;
}

/* Rows that each hold `size` of some count, their work. */
struct work_splitter {
	uint64_t size;
	uint64_t row, done; /* the row at hand, and its work so far */
};

/* The part of some work that falls in one row. */
struct work_split {
	uint64_t row, part, whole;
	bool ends_row;
};

/* Puts as much of `work` as fits in the row at hand. Call it again for the rest. */
static inline struct work_split split_work(struct work_splitter *splitter, uint64_t work)
{
	uint64_t room = splitter->size - splitter->done;
	struct work_split split = { splitter->row, MIN(work, room), work, work >= room };
	splitter->row += split.ends_row;
	splitter->done = split.ends_row ? 0 : splitter->done + work;
	return split;
}

/* The row's share of a count that built up over the whole of that work. */
static inline uint64_t split_share(struct work_split split, uint64_t count)
{
	return split.part == split.whole ? count : proportion(count, split.part, split.whole);
}

/* What one series has in one slice. */
struct slice_sum {
	uint32_t series;
	uint64_t slice, count, readouts;
};

/*
 * Sums by series and slice. It keeps only where a wait begins and ends, so a long one costs no more
 * than a short one. The caller sets `slices`, and the rest starts as zeros.
 */
struct spread {
	struct slices slices;
	struct map by_slice;
	VECTOR(struct spread_change) changes;
	/* Where spread_next() is. */
	size_t next;
	uint64_t slice, covering;
};

void spread_deinit(struct spread *spread);

void spread_add(struct spread *spread, uint32_t series, uint64_t time_ns, uint64_t count,
		uint64_t readouts);
/* Each slice gets the part of the wait that passed in it, and the last one its `readouts`. */
void spread_add_wait(struct spread *spread, uint32_t series, uint64_t end_ns, uint64_t length_ns,
		     uint64_t readouts);
/*
 * The only addition to `spread`. Each series i of the `count` in `other` goes to series `into[i]`,
 * which is one of those, unless that is UINT32_MAX.
 */
void spread_merge(struct spread *spread, const struct spread *other, const uint32_t *into,
		  size_t count);

/* After the last addition. Returns how many sums there are, or UINT64_MAX if more. */
uint64_t spread_finish(struct spread *spread);
/* Then this gives each of them, by series and then by slice. False at the end. */
bool spread_next(struct spread *spread, struct slice_sum *sum);
