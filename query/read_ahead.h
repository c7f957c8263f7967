/* Loads a known series of blocks on another thread, while the caller works on the earlier ones. */
#pragma once

#include "query/replay/replay.h"

/* On that thread, with a reader of its own. */
typedef struct error *block_loader(void *context, struct block_reader *reader, size_t index,
				   struct block *block);

/* With no `load`, it calls block_reader_load(). NULL if no thread can be had. Not for a live one.
 */
struct read_ahead *read_ahead_create(const struct replay *replay, const struct filter *filter,
				     const u32_vector *indexes, block_loader *load, void *context);
void read_ahead_destroy(struct read_ahead *ahead);
DEFINE_AUTO_DESTROY(read_ahead)

/* The block of the next index, or the error of its loading. */
struct error *read_ahead_next(struct read_ahead *ahead, struct block *block) MUST_USE;
