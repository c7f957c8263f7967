/*
 * The rows of a recording, one at a time, with the filters and the rule for members applied. For
 * every event, the counts of its leaders, members and waits add up to the total of the same query.
 */
#pragma once

#include "query/replay/replay.h"

enum row_role {
	ROW_OF_LEADER = 1 << 0,
	/*
	 * Where members are apart, these hold their counts, and the leader's rows have 0 for them.
	 * Under a filter by task they hold what the leader read with no task.
	 */
	ROW_OF_MEMBER = 1 << 1,
	ROW_OF_WAIT = 1 << 2, /* it stands at its end, and its one count is its length */
	ROW_OF_CALL = 1 << 3, /* the same, with the first group's counts before that */
	/* A member's sample. Its one count is in some other row too, so it must stay out of sums.
	 */
	ROW_OF_WEIGHT = 1 << 4,
	ROWS_WITH_COUNTS = ROW_OF_LEADER | ROW_OF_MEMBER | ROW_OF_WAIT,
};

/* It holds until the next call. */
struct row_ref {
	const struct block *block; /* its `event` took the readout */
	const struct row *row;
	const struct origin *origin;
	const struct location *location;
	const uint64_t *counts; /* of `width` events, from `first_event` on */
	uint32_t first_event, width;
	uint64_t measured; /* a bit for each count but those that stand in other rows */
	uint64_t block_serial; /* differs for each block read, for caches by dictionary index */
	enum row_role role;
};

/* A row as it is stored. */
static inline struct row_ref row_ref_in_block(const struct block *block, size_t index,
					      uint64_t block_serial, enum row_role role)
{
	const struct row *row = &block->rows.items[index];
	return (struct row_ref){
		.block = block,
		.row = row,
		.origin = &block->origins.items[row->origin],
		.location = &block->locations.items[row->location],
		.counts = block_counts(block, index),
		.first_event = block->event,
		.width = block->width,
		.measured = UINT64_MAX,
		.block_serial = block_serial,
		.role = role,
	};
}

static inline bool row_ref_measures(const struct row_ref *ref, uint32_t event)
{
	uint32_t column = event - ref->first_event;
	return column < ref->width && ref->measured >> column & 1;
}

/* It says only that its task's heap cannot be seen, and has no count. See unseen.h. */
static inline bool row_ref_is_unseen(const struct description *description,
				     const struct row_ref *ref)
{
	return ref->row->cause == GAP_UNCOUNTED && event_is_weighed(description, ref->block->event);
}

/* Of an event that it measures. */
static inline uint64_t row_ref_count(const struct row_ref *ref, uint32_t event)
{
	return ref->counts[event - ref->first_event];
}

struct cursor_request {
	const struct filter *filter; /* or NULL */
	unsigned roles; /* enum row_role: the rows that are wanted */
	/* Each count stands at the code that `report` gives it, so members are apart. */
	bool by_code;
	uint32_t kept_with_leader; /* then: a member that is apart only if it must be; or 0 */
	bool unordered; /* it is faster. Each stream's rows are still in order */
	uint64_t slice_ns; /* with `unordered`: each count stands in the slice that `report` gives
			      it */
	bool takes_account;
	/* Of a live stream: it is called when all has been handed out, before the wait for more. */
	bool (*go_on)(void *context);
	void *context;
	bool reads_ahead; /* on a thread, which lives as long as the cursor */
	bool skips_path; /* the rows of critical-time are left out, as they are no waits of their
			    own */
};

/* Whether members are apart even without `by_code`, as their leader's rows cannot tell what passes.
 */
bool filter_sets_members_apart(const struct replay *replay, const struct filter *filter);

struct readout_cursor *readout_cursor_create(struct replay *replay,
					     const struct cursor_request *request);
void readout_cursor_destroy(struct readout_cursor *cursor);
DEFINE_AUTO_DESTROY(readout_cursor)

/* In order of time. At the end, `ref->row` is NULL. */
struct error *readout_cursor_next(struct readout_cursor *cursor, struct row_ref *ref) MUST_USE;
/* The event whose readouts measure `event` here: its leader, or itself if it is apart. */
uint32_t readout_cursor_series(const struct readout_cursor *cursor, uint32_t event);
/* With `takes_account`: that of the whole selection, once the end has been reached. */
const struct account *readout_cursor_account(const struct readout_cursor *cursor);
