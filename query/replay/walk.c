#include "query/replay/walk.h"

#include "query/replay/internal.h"

struct file_walk {
	const struct replay *replay;
	const struct walker *walker;
	struct chunk_reader chunks;
	struct block_reader *blocks;
	struct block block;
	size_t next_block, next_damage;
};

static void walk_deinit(struct file_walk *walk)
{
	chunk_reader_deinit(&walk->chunks);
	block_reader_destroy(walk->blocks);
	block_deinit(&walk->block);
}

static struct error *visit_damage_up_to(struct file_walk *walk, uint64_t offset)
{
	const struct chunk_index *index = &walk->replay->index;
	for (; walk->walker->damage && walk->next_damage < index->damage.count;
	     walk->next_damage++) {
		const struct damage *damage = &index->damage.items[walk->next_damage];
		if (damage->offset > offset)
			break;
		TRY(walk->walker->damage(walk->walker->context, damage->offset, damage->size));
	}
	return NULL;
}

static struct error *visit_chunk(struct file_walk *walk, const struct chunk *chunk)
{
	const struct walker *walker = walk->walker;
	TRY(visit_damage_up_to(walk, chunk->offset));
	if (walker->chunk)
		TRY(walker->chunk(walker->context, chunk->sequence, chunk_type_name(chunk->type),
				  chunk->offset,
				  CHUNK_HEADER_BYTES + (uint64_t)chunk->stored_size));
	if (chunk->type != CHUNK_READOUTS)
		return visit_entries(walk->replay, &walk->chunks, chunk,
				     &(struct entry_visitor){ walker->context, walker->object,
							      walker->function, walker->journal });
	if (!walker->block && !walker->account)
		return NULL;
	TRY(block_reader_read(walk->blocks, walk->next_block++, walker->account, &walk->block));
	return walker->block ? walker->block(walker->context, &walk->block) : NULL;
}

/* The gaps that stand for damaged chunks are not stored, but they count. */
static struct error *finish_account(struct file_walk *walk, struct account *account)
{
	while (walk->next_block < replay_block_count(walk->replay))
		TRY(block_reader_read(walk->blocks, walk->next_block++, account, &walk->block));
	replay_finish_account(walk->replay, NULL, account);
	return NULL;
}

struct error *replay_walk(const struct replay *replay, const struct walker *walker)
{
	CLEANUP(walk_deinit) struct file_walk walk = { replay, walker };
	chunk_reader_init(&walk.chunks, replay->fd);
	walk.blocks = block_reader_create(replay, NULL);
	vector_for_each(chunk, &replay->index.chunks)
		TRY(visit_chunk(&walk, chunk));
	TRY(visit_damage_up_to(&walk, UINT64_MAX));
	return walker->account ? finish_account(&walk, walker->account) : NULL;
}
