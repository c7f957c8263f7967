/* Reads the blocks of a recording on several threads, with members placed and filters applied. */
#pragma once

#include "query/members.h"
#include "query/read_ahead.h"

enum {
	/* Each thread holds a decoded block, so this bounds the memory. */
	SCAN_THREADS_MAX = 4,
};

struct scan_request {
	const struct replay *replay;
	const struct filter *filter; /* with no patterns, which are for one thread only */
	struct members *members; /* or NULL, for members' rows as they are stored */
	bool notes_only; /* it reads just the blocks that members_note_leader() needs */
	bool on_one_thread;
	/* The rest is optional. */
	struct account *account; /* it is not finished */
	/* `thread` is below SCAN_THREADS_MAX. Which one gets which block varies from run to run. */
	void (*take)(void *context, size_t thread, const struct block *block);
	void (*advance)(void *context, size_t blocks_done,
			size_t blocks); /* on the caller's thread */
	void *context;
	bool skips_callers; /* see block_reader_skip_callers() */
};

struct error *scan_blocks(const struct scan_request *request) MUST_USE;
size_t threads_worth_using(size_t blocks);

/*
 * The blocks in an order that the rule for members allows: their leaders', their own, and then all
 * others. With `rests`, replay_block_count() plus each member's number stands for its rest.
 */
void scan_order(const struct replay *replay, bool rests, u32_vector *order);
/* The event of such an entry. */
uint32_t scan_event(const struct replay *replay, size_t entry);

/*
 * Reading an entry takes these three steps, of which only the second must keep to that order.
 * Together they add its readouts, as they are stored, to `account` unless that is NULL.
 * With `ahead`, the entry must be its next.
 */
struct error *scan_load(const struct replay *replay, struct block_reader *reader,
			struct read_ahead *ahead, size_t entry, struct account *account,
			struct block *block) MUST_USE;
void scan_place(const struct replay *replay, struct members *members, size_t entry,
		struct block *block);
void scan_select(const struct replay *replay, struct block_reader *reader, struct account *account,
		 struct block *block);
