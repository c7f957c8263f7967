#include "query/read_ahead.h"

#include "base/thread_pool.h"

enum {
	/* The blocks of all events begin at about one time, and so are wanted together. */
	BATCH_BLOCKS = 3,
};

struct loaded_block {
	struct block block;
	struct error *error;
};

/* The caller takes from one batch while the other is loaded. */
struct read_ahead {
	struct thread_pool *pool;
	struct block_reader *reader;
	block_loader *load;
	void *context;
	u32_vector indexes;
	size_t taken, first_loading;
	struct loaded_block slots[2 * BATCH_BLOCKS];
};

static void load_batch(void *context, size_t worker)
{
	(void)worker;
	struct read_ahead *ahead = context;
	size_t end = MIN(ahead->first_loading + BATCH_BLOCKS, ahead->indexes.count);
	for (size_t at = ahead->first_loading; at < end; at++) {
		struct loaded_block *slot = &ahead->slots[at % ARRAY_SIZE(ahead->slots)];
		uint32_t index = ahead->indexes.items[at];
		slot->error = ahead->load ? ahead->load(ahead->context, ahead->reader, index,
							&slot->block)
					  : block_reader_load(ahead->reader, index, &slot->block);
	}
}

struct read_ahead *read_ahead_create(const struct replay *replay, const struct filter *filter,
				     const u32_vector *indexes, block_loader *load, void *context)
{
	AUTO_DESTROY(read_ahead) *ahead = xcalloc(1, sizeof(*ahead));
	ahead->pool = thread_pool_create();
	if (thread_pool_grow(ahead->pool, 2) < 2)
		return NULL;
	ahead->reader = block_reader_create(replay, filter);
	ahead->load = load;
	ahead->context = context;
	vector_append(&ahead->indexes, indexes->items, indexes->count);
	thread_pool_start(ahead->pool, load_batch, ahead);
	return TAKE(ahead);
}

void read_ahead_destroy(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	thread_pool_destroy(ahead->pool);
	block_reader_destroy(ahead->reader);
	vector_deinit(&ahead->indexes);
	for (size_t i = 0; i < ARRAY_SIZE(ahead->slots); i++) {
		block_deinit(&ahead->slots[i].block);
		error_destroy(ahead->slots[i].error);
	}
	free(ahead);
}

struct error *read_ahead_next(struct read_ahead *ahead, struct block *block)
{
	if (ahead->taken == ahead->first_loading) {
		thread_pool_wait(ahead->pool);
		ahead->first_loading += BATCH_BLOCKS;
		thread_pool_start(ahead->pool, load_batch, ahead);
	}
	struct loaded_block *slot = &ahead->slots[ahead->taken++ % ARRAY_SIZE(ahead->slots)];
	struct block used = *block;
	*block = slot->block;
	slot->block = used;
	return TAKE(slot->error);
}
