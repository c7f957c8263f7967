/*
 * What is known of a recording's critical path, and the blocks that present it as one more event.
 * Their rows are pieces of stored ones, so they have the same stacks and fields.
 */
#pragma once

#include "base/map.h"
#include "query/replay/replay.h"

enum path_state {
	PATH_RUNNING,
	PATH_RUNNABLE,
	PATH_BLOCKED,
	PATH_UNKNOWN,
	PATH_STATES,
};

/* A stretch of the path. */
struct path_piece {
	uint64_t end_ns, length_ns;
	uint32_t row; /* in the stored block; with none, a place in the path's `origins` */
	uint32_t region; /* that of the call which it explains, or 0 */
};

enum {
	NO_STORED_BLOCK = UINT32_MAX,
};

struct path_block {
	uint32_t stored; /* the block whose rows it takes, or NO_STORED_BLOCK for rows of no code */
	enum path_state state;
	enum gap_cause cause; /* of rows of no code: they are gaps with one, and else tails */
	VECTOR(struct path_piece) pieces;
};

/* All zeros is an empty one. */
struct critical_path {
	VECTOR(struct path_block) blocks;
	VECTOR(struct origin) origins;
	uint64_t total_ns, ns_by_state[PATH_STATES];
	uint64_t unfollowed_ns; /* in waits whose waker may have been a measured thread */
	/* With no exit to begin at, it begins at the thread that ran most. This is its id, or 0. */
	int32_t busiest_tid;
	struct map delays; /* the long waits that held it up: by thread and start, and by end */
	bool is_too_long; /* the tracing was given up */
	struct map idle_tids;
	bool sets_idle_aside; /* their sleeps are then read as in one function, [idle] */
	uint32_t event, state_field; /* `event` is 0 until it has been added */
};

void critical_path_destroy(struct critical_path *path);
DEFINE_AUTO_DESTROY(critical_path)

/* The replay takes it over. */
void replay_keep_path(struct replay *replay, struct critical_path *path);
/* NULL until then. */
const struct critical_path *replay_critical_path(const struct replay *replay);
bool is_path_event(const struct replay *replay, uint32_t event);
bool is_idle_function(const struct replay *replay, uint32_t function);
/* These two come before anything else reads the replay. The finding may be NULL. */
void replay_add_path_event(struct replay *replay, const char *finding);
void replay_set_idle_aside(struct replay *replay);

struct block_range {
	uint32_t first, count;
};

/* The path's blocks that take rows from this one. Loaded right after it, they need no decoding. */
struct block_range path_blocks_of(const struct replay *replay, size_t index);
bool takes_stored_rows(const struct replay *replay, size_t index);

/* `block` holds the stored block, if there is one, and then the rows of the path. */
void make_path_rows(const struct replay *replay, const struct path_block *source,
		    struct block *block);
void set_idle_rows_aside(const struct replay *replay, struct block *block);
