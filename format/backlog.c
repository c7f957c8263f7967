#include "format/backlog.h"

static void kept_deinit(struct kept_chunk *kept)
{
	free(kept->payload);
	vector_deinit(&kept->state);
}

uint64_t kept_bytes(const kept_chunks *list)
{
	uint64_t size = 0;
	vector_for_each(kept, list)
		size += kept->payload ? CHUNK_HEADER_BYTES + (uint64_t)kept->chunk.stored_size : 0;
	return size;
}

void backlog_deinit(struct backlog *backlog)
{
	vector_for_each(kept, &backlog->names)
		kept_deinit(kept);
	vector_for_each(kept, &backlog->recent)
		kept_deinit(kept);
	vector_deinit(&backlog->names);
	vector_deinit(&backlog->recent);
}

static void keep(kept_chunks *list, const struct chunk *chunk, const uint8_t *payload,
		 uint64_t round_ns)
{
	uint8_t *copy =
		payload ? memcpy(xmalloc(chunk->stored_size), payload, chunk->stored_size) : NULL;
	vector_push(list, (struct kept_chunk){ *chunk, copy, round_ns });
}

void backlog_add(struct backlog *backlog, const struct chunk *chunk, const uint8_t *payload)
{
	bool is_timed = chunk->type == CHUNK_JOURNAL || chunk_holds_block(chunk->type);
	if (chunk->type == CHUNK_NAMES && backlog->keeps_names)
		keep(&backlog->names, chunk, payload, 0);
	else if (is_timed && backlog->span_ns)
		keep(&backlog->recent, chunk, payload, backlog->round_ns);
}

void backlog_end_round(struct backlog *backlog, uint64_t time_ns, const u64_vector *state)
{
	kept_chunks *recent = &backlog->recent;
	backlog->round_ns = time_ns;
	if (!backlog->span_ns)
		return;
	/* An entry with no payload marks the start of each round, even of an empty one. */
	keep(recent, &(struct chunk){ 0 }, NULL, time_ns);
	vector_append(&vector_last(recent)->state, state->items, state->count);
	size_t first = 0;
	for (size_t i = 0; recent->items[i].round_ns + backlog->span_ns <= time_ns; i++)
		first = recent->items[i].payload ? first : i;
	for (size_t i = 0; i < first; i++)
		kept_deinit(&recent->items[i]);
	memmove(recent->items, recent->items + first,
		(recent->count -= first) * sizeof(*recent->items));
	backlog->has_dropped |= first != 0;
}

uint64_t backlog_start_ns(const struct backlog *backlog)
{
	return backlog->has_dropped ? backlog->recent.items->round_ns : 0;
}
