/* Loads a known series of blocks on another thread, while the caller works on the earlier ones. */
#pragma once

#include "query/replay/replay.h"

/*
 * `indexes` are for block_reader_load(). NULL if no thread can be had.
 * The replay must not be live.
 */
struct read_ahead *read_ahead_create(const struct replay *replay, const struct filter *filter,
				     const u32_vector *indexes);
void read_ahead_destroy(struct read_ahead *ahead);
DEFINE_AUTO_DESTROY(read_ahead)

/* As block_reader_load() of the next index. */
struct error *read_ahead_next(struct read_ahead *ahead, struct block *block) MUST_USE;
