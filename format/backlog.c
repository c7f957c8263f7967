#include "format/backlog.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/map.h"

enum {
	/* A task's last counts come after its exit. */
	AFTER_EXIT_NS = NS_PER_S / 4,
};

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
	vector_for_each(process, &backlog->processes)
		vector_deinit(&process->record);
	vector_deinit(&backlog->processes);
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

void backlog_add_process(struct backlog *backlog, const struct process_record *process,
			 const uint8_t *encoded, size_t size)
{
	if (!backlog->keeps_names)
		return;
	vector_push(&backlog->processes, (struct kept_process){ process->pid, process->end_ns });
	vector_append(&vector_last(&backlog->processes)->record, encoded, size);
}

void backlog_drop_processes(struct backlog *backlog, uint64_t from_ns)
{
	/* Where a record has ended, all before it with that pid are over too. */
	CLEANUP(map_deinit) struct map last_by_pid = { 0 };
	struct kept_process *all = backlog->processes.items;
	for (uint32_t i = 0; i < backlog->processes.count; i++)
		if (all[i].end_ns && all[i].end_ns < subtract_or_zero(from_ns, AFTER_EXIT_NS))
			map_set(&last_by_pid, (uint32_t)all[i].pid, 0, i);
	size_t kept = 0;
	for (size_t i = 0; i < backlog->processes.count; i++) {
		const uint32_t *last = map_find(&last_by_pid, (uint32_t)all[i].pid, 0);
		if (last && i <= *last)
			vector_deinit(&all[i].record);
		else
			all[kept++] = all[i];
	}
	backlog->processes.count = kept;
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
	uint64_t held_ns = backlog->held_from_ns ?: UINT64_MAX;
	for (size_t i = 0; recent->items[i].round_ns + backlog->span_ns <= time_ns &&
			   recent->items[i].round_ns <= held_ns;
	     i++)
		first = recent->items[i].payload ? first : i;
	for (size_t i = 0; i < first; i++)
		kept_deinit(&recent->items[i]);
	memmove(recent->items, recent->items + first,
		(recent->count -= first) * sizeof(*recent->items));
	backlog->has_dropped |= first != 0;
	backlog_drop_processes(backlog, backlog_start_ns(backlog));
}

uint64_t backlog_start_ns(const struct backlog *backlog)
{
	return backlog->has_dropped ? backlog->recent.items->round_ns : 0;
}
