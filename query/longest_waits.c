#include "query/longest_waits.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "format/schema.h"
#include "query/cursor.h"
#include "query/replay/own_code.h"

enum {
	/* Idle threads wait in one place, or throughout, and must not crowd out the others. */
	OF_A_KIND_MAX = 3,
};

/* What is known of a wait, from its pieces so far. */
struct extent {
	uint64_t from_ns, to_ns;
	uint8_t clipped;
};

struct search {
	struct profile *profile;
	const struct source *source;
	const struct block *block;
	uint64_t block_serial;
	VECTOR(struct extent) going_on;
	struct map going_on_by_thread;
	struct map refused_us_by_stack; /* in the block; it spares naming the shorter waits there */
};

static void search_deinit(struct search *search)
{
	vector_deinit(&search->going_on);
	map_deinit(&search->going_on_by_thread);
	map_deinit(&search->refused_us_by_stack);
}

/* A snapshot, or a live pipe, cuts every open wait in two. */
static struct extent join_pieces(struct search *search, const struct row *row, uint64_t length_ns)
{
	struct extent extent = { row->time_ns - length_ns, row->time_ns, row->clipped };
	if (!row->clipped)
		return extent;
	const struct block *block = search->block;
	uint32_t index = *map_insert(&search->going_on_by_thread,
				     (uint32_t)block->origins.items[row->origin].tid, block->event,
				     (uint32_t)search->going_on.count);
	vector_resize(&search->going_on, search->going_on_by_thread.count);
	struct extent *before = &search->going_on.items[index];
	if (before->clipped & WAIT_GOES_ON && row->clipped & WAIT_BEGAN_EARLIER &&
	    before->to_ns == extent.from_ns) {
		extent.from_ns = before->from_ns;
		extent.clipped =
			(before->clipped & WAIT_BEGAN_EARLIER) | (row->clipped & WAIT_GOES_ON);
	}
	return *before = extent;
}

static struct long_wait describe(const struct search *search, const struct row *row,
				 struct extent extent)
{
	struct profile *profile = search->profile;
	struct replay *replay = search->source->replay;
	const struct block *block = search->block;
	struct long_wait wait = {
		.event = search->source->places[block->event],
		.length_ns = extent.to_ns - extent.from_ns,
		.from_ns = subtract_or_zero(extent.from_ns, replay_description(replay)->start_ns),
		.clipped = extent.clipped,
		.origin = block->origins.items[row->origin],
		.waker = block_value(
			block, row,
			description_find_field(replay_description(search->source->replay),
					       waker_field.name),
			waker_field.type),
		.path = profile_keep(profile, replay_path(replay)),
		.cause = row->cause,
	};
	struct frame frame = { row->location, row->caller };
	for (; frame.location && wait.depth < LONG_WAIT_DEPTH;
	     frame = block->frames.items[frame.caller]) {
		uint32_t function = block->locations.items[frame.location].function;
		const char *symbol = replay_symbol(replay, function);
		wait.is_own[wait.depth] = is_own_code(
			symbol, replay_object(replay, replay_function(replay, function)->object));
		wait.stack[wait.depth++] = profile_keep(profile, symbol);
	}
	return wait;
}

static bool is_piece_of(const struct long_wait *piece, const struct long_wait *wait)
{
	return piece->clipped & WAIT_GOES_ON && piece->from_ns == wait->from_ns &&
	       piece->origin.tid == wait->origin.tid && piece->event == wait->event &&
	       piece->path == wait->path;
}

static bool are_of_a_kind(const struct long_wait *a, const struct long_wait *b)
{
	if (a->clipped || b->clipped)
		return a->clipped && b->clipped;
	return a->cause == b->cause && !memcmp(a->stack, b->stack, sizeof(a->stack));
}

/* False if it is too short for the list. */
static bool enter(struct long_wait *list, const struct long_wait *wait)
{
	size_t place = 0, alike = 0, last = LONGEST_WAITS - 1;
	while (place < LONGEST_WAITS && list[place].length_ns >= wait->length_ns)
		place++;
	for (size_t i = 0; i < LONGEST_WAITS && list[i].length_ns; i++)
		if (are_of_a_kind(&list[i], wait) && ++alike == OF_A_KIND_MAX)
			last = i;
	if (place > last)
		return false;
	memmove(&list[place + 1], &list[place], (last - place) * sizeof(*list));
	list[place] = *wait;
	return true;
}

static void drop_piece_of(struct long_wait *list, const struct long_wait *wait)
{
	for (size_t i = 0; i < LONGEST_WAITS; i++)
		if (is_piece_of(&list[i], wait)) {
			memmove(&list[i], &list[i + 1], (LONGEST_WAITS - 1 - i) * sizeof(*list));
			list[LONGEST_WAITS - 1] = (struct long_wait){ 0 };
			return;
		}
}

static void add_row(struct search *search, const struct row *row, uint64_t length_ns)
{
	struct long_wait *list = search->profile->longest_waits;
	struct extent extent = join_pieces(search, row, length_ns);
	length_ns = extent.to_ns - extent.from_ns;
	if (length_ns <= list[LONGEST_WAITS - 1].length_ns)
		return;
	uint32_t *refused_us = map_insert(&search->refused_us_by_stack, row->location,
					  (uint64_t)row->cause << 32 | row->caller, 0);
	if (!row->clipped && length_ns / NS_PER_US < *refused_us)
		return;
	struct long_wait wait = describe(search, row, extent);
	drop_piece_of(list, &wait);
	if (!enter(list, &wait) && !row->clipped)
		*refused_us = (uint32_t)MIN(length_ns / NS_PER_US, (uint64_t)UINT32_MAX);
}

struct error *longest_waits_add(struct profile *profile, const struct source *source)
{
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		source->replay,
		&(struct cursor_request){ source->filter, ROW_OF_WAIT, .unordered = true });
	CLEANUP(search_deinit) struct search search = { profile, source };
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		if (ref.block_serial != search.block_serial)
			map_clear(&search.refused_us_by_stack);
		search.block = ref.block;
		search.block_serial = ref.block_serial;
		if (ref.origin->tid != UNKNOWN_ID)
			add_row(&search, ref.row, *ref.counts);
	}
}
