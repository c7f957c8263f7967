/* What is printed, apart from how: a readout, or another of the records that a file stores. */
#pragma once

#include "base/value.h"
#include "query/cursor.h"
#include "script/layout.h"

enum {
	ORIGIN_SLOTS = 4096,
	/* Sets apart the slots of blocks that are open together. Odd, and above any origin. */
	BLOCK_STRIDE = (1 << ROW_ORIGIN_BITS) + 397,
};

/* For a cache of ORIGIN_SLOTS. */
static inline uint64_t row_ref_origin_key(const struct row_ref *ref)
{
	return ref->block_serial * BLOCK_STRIDE + ref->row->origin;
}

struct line {
	struct row_ref ref;
	const uint64_t *counts; /* as shown: changes or running values. NULL where unknown */
	uint32_t chunk;
};

static inline bool line_weighs(const struct line *line)
{
	return line->ref.role == ROW_OF_WEIGHT;
}

/* Not for the fields that a syntax prints by itself: time, ip, counts, metrics and the stack. */
struct value line_value(struct replay *replay, const struct line *line, enum field field);

/* The events from `first` on that a line has counts of. */
struct holding {
	uint32_t first, width;
	const uint64_t *counts;
	const bool *unavailable;
};

static inline struct holding line_holding(const struct layout *layout, const struct line *line)
{
	return (struct holding){ line->ref.first_event, line_weighs(line) ? 0 : line->ref.width,
				 line->counts, layout->unavailable };
}

static inline bool holds(struct holding holding, uint32_t event)
{
	return event - holding.first < holding.width;
}

/* NULL where there is no count of that event. */
static inline const uint64_t *held_count(struct holding holding, uint32_t event)
{
	if (!holds(holding, event) || !holding.counts || holding.unavailable[event])
		return NULL;
	return &holding.counts[event - holding.first];
}

static inline bool count_is_negative(const struct layout *layout, uint32_t event, uint64_t count)
{
	return count > INT64_MAX && event_kind(layout_event(layout, event)) == EVENT_KIND_SIGNED;
}

/* `at` is each of the row's callers in turn, innermost first. */
#define line_for_each_caller(at, line)                                                             \
	for (const struct frame *frames_ = (line)->ref.block->frames.items,                        \
				*(at) = frames_ + (line)->ref.row->caller;                         \
	     (at) != frames_; (at) = frames_ + (at)->caller)

static inline const struct location *line_call_site(const struct line *line,
						    const struct frame *frame)
{
	return &line->ref.block->locations.items[frame->location];
}

struct detail {
	const char *key;
	struct value value;
};

/* A record that is no readout. All zeros, as a value, is null. */
struct stored_record {
	struct value fields[FIELDS_BUILT_IN];
	const struct detail *details; /* what no field holds, up to one with no key */
};

static inline struct value stored_value(const struct stored_record *stored, enum field field)
{
	return field < FIELDS_BUILT_IN ? stored->fields[field] : NULL_VALUE;
}
