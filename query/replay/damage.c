#include "base/arithmetic.h"
#include "query/replay/internal.h"

/* The counts were lost somewhere after this moment; the file no longer says where. */
static uint64_t time_of_damage(const struct replay *replay)
{
	uint64_t time_ns = replay->description.start_ns;
	vector_for_each(chunk, &replay->index.chunks)
		if (chunk->offset < replay->recording_status.first_damage_offset)
			time_ns = MAX(time_ns, chunk->last_ns);
	return time_ns;
}

/* A signed quantity may pass its total on the way, and what is missing of it may be negative. */
static uint64_t take_away(const struct replay *replay, uint32_t event, uint64_t rest,
			  uint64_t count)
{
	return event_kind(&replay->description.events.items[event]) == EVENT_KIND_SIGNED &&
			       replay->recording_status.summary.totals.items[event].known
		       ? rest - count
		       : subtract_or_zero(rest, count);
}

static struct error *add_gap_for(struct replay *replay, uint32_t event, uint64_t time_ns)
{
	uint32_t width = readout_width(&replay->description, event);
	uint64_t *missing = arena_alloc(&replay->arena, width * sizeof(*missing));
	for (uint32_t i = 0; i < width; i++) {
		const struct event_total *total =
			&replay->recording_status.summary.totals.items[event + i];
		missing[i] = total->known ? total->count : 0;
	}
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
	CLEANUP(block_deinit) struct block block = { 0 };
	for (size_t index = 0; index < replay->blocks.count; index++) {
		if (replay->blocks.items[index].info.event != event)
			continue;
		TRY(block_reader_read(reader, index, NULL, &block));
		for (size_t row = 0; row < block.rows.count; row++)
			for (uint32_t i = 0; i < width; i++)
				missing[i] = take_away(replay, event + i, missing[i],
						       block_counts(&block, row)[i]);
	}
	for (uint32_t i = 0; i < width; i++) {
		if (missing[i]) {
			vector_push(&replay->blocks,
				    (struct block_source){
					    { event, time_ns, time_ns, true }, NULL, missing });
			break;
		}
	}
	return NULL;
}

struct error *add_damage_gaps(struct replay *replay)
{
	if (!replay->recording_status.ended)
		return NULL;
	uint64_t time_ns = time_of_damage(replay);
	for (uint32_t event = 0; event < replay->description.events.count; event++)
		if (event_placed_by(&replay->description, event) == event)
			TRY(add_gap_for(replay, event, time_ns));
	return NULL;
}
