/* The waits for each lock: where they were, who held it, and what the holder did meanwhile. */
#pragma once

#include "query/query.h"
#include "query/replay/call_spans.h"

enum lock_list {
	LOCK_WAITED_IN, /* by the waiter's function */
	LOCK_HELD_IN, /* by the holder's function; a moment in which many waited counts once */
	LOCK_HOLDERS, /* the same by thread */
	LOCK_LISTS,
};

struct lock_share {
	const char *name; /* of a function or a thread; NULL if unknown */
	int32_t tid; /* or 0 */
	uint64_t ns;
};

struct lock_row {
	const char *name; /* NULL for the waits whose mutex was not read */
	int32_t pid;
	bool is_mutex; /* any other futex has wakers in place of holders */
	uint64_t waits, blocked_ns, longest_ns;
	VECTOR(struct lock_share) lists[LOCK_LISTS]; /* the largest first */
	VECTOR(struct call_span) explained; /* in the recording at hand; in order, and apart */
};

/* All zeros is an empty one. Its text is the profile's. */
struct lock_table {
	struct profile *profile;
	VECTOR(struct lock_row) rows; /* mutexes first, and then by the time spent waiting */
	struct map row_by_name, share_by_name;
};

/* What the shares of a list are parts of, with time whose holder is not known. */
uint64_t lock_list_whole_ns(const struct lock_row *lock, enum lock_list list);

void lock_table_deinit(struct lock_table *locks);
/* Sets the query up to fill `locks`. After the answer, call lock_table_finish(). */
void lock_table_prepare(struct lock_table *locks, struct query *query, struct profile *profile);
void lock_table_finish(struct lock_table *locks);
