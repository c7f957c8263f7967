/* Everything that a recording stores, in file order. */
#pragma once

#include "query/replay/replay.h"

/* Any callback may be NULL. An error from one ends the walk. */
struct walker {
	void *context;
	/* Before the chunk's contents. `type` is from chunk_type_name(). */
	struct error *(*chunk)(void *context, uint32_t sequence, const char *type, uint64_t offset,
			       uint64_t size);
	/* Bytes that were stepped over, or (with `size` 0) chunks that are missing. */
	struct error *(*damage)(void *context, uint64_t offset, uint64_t size);
	struct error *(*object)(void *context, const struct object_record *object);
	struct error *(*function)(void *context, const struct function_record *function);
	struct error *(*journal)(void *context, const struct journal_entry *entry);
	/* Unfiltered, with functions set. */
	struct error *(*block)(void *context, const struct block *block);
	struct account *account; /* if not NULL, it gets every readout and is finished */
};

struct error *replay_walk(const struct replay *replay, const struct walker *walker) MUST_USE;
