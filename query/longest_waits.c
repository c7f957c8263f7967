#include "query/longest_waits.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "format/schema.h"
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

struct wait_search {
	struct profile *profile;
	const struct source *source;
	const struct critical_path *path; /* or NULL */
	size_t wanted, of_a_kind_max;
	const struct block *block;
	uint64_t block_serial;
	VECTOR(struct wait_frame) stack;
	VECTOR(struct extent) going_on;
	struct map going_on_by_thread;
	struct map refused_us_by_stack; /* in the block; it spares naming the shorter waits there */
};

static void search_deinit(struct wait_search *search)
{
	vector_deinit(&search->stack);
	vector_deinit(&search->going_on);
	map_deinit(&search->going_on_by_thread);
	map_deinit(&search->refused_us_by_stack);
}

/* A snapshot, or a live pipe, cuts every open wait in two. */
static struct extent join_pieces(struct wait_search *search, const struct row *row,
				 uint64_t length_ns)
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

static struct value value_of(const struct wait_search *search, const struct row *row,
			     const char *name, enum field_type type)
{
	const struct description *description = replay_description(search->source->replay);
	return block_value(search->block, row, description_find_field(description, name), type);
}

static void describe(struct wait_search *search, const struct row *row, struct long_wait *wait)
{
	struct profile *profile = search->profile;
	struct replay *replay = search->source->replay;
	const struct block *block = search->block;
	wait->event = search->source->places[block->event];
	wait->origin = block->origins.items[row->origin];
	wait->waker = value_of(search, row, waker_field.name, FIELD_TYPE_ID);
	wait->holder = value_of(search, row, holder_field.name, FIELD_TYPE_ID);
	struct value lock = value_of(search, row, lock_field.name, FIELD_TYPE_TEXT);
	wait->lock = value_is_known(lock) ? profile_keep(profile, lock.text) : NULL;
	wait->path = profile_keep(profile, replay_path(replay));
	wait->cause = row->cause;
	search->stack.count = 0;
	vector_reserve(&search->stack, 1);
	for (struct frame frame = { row->location, row->caller }; frame.location;
	     frame = block->frames.items[frame.caller]) {
		uint32_t function = block->locations.items[frame.location].function;
		const char *symbol = replay_symbol(replay, function);
		const struct object_record *object =
			replay_object(replay, replay_function(replay, function)->object);
		vector_push(&search->stack, (struct wait_frame){ profile_keep(profile, symbol),
								 is_own_code(symbol, object) });
	}
	wait->depth = (uint32_t)search->stack.count;
	wait->stack = (const void *)string_table_get(
		&profile->text, string_table_add_bytes(&profile->text, search->stack.items,
						       wait->depth * sizeof(*wait->stack)));
}

static enum wait_rank rank_of(const struct wait_search *search, const struct row *row,
			      uint64_t length_ns)
{
	const struct critical_path *path = search->path;
	uint32_t tid = (uint32_t)search->block->origins.items[row->origin].tid;
	if (!path)
		return WAIT_OFF_PATH;
	if (map_find(&path->idle_tids, tid, 0))
		return WAIT_OF_IDLE_THREAD;
	/* A path with no exit to begin at is only that of one thread. */
	if (path->busiest_tid)
		return WAIT_OFF_PATH;
	return map_find(&path->delays, tid, row->time_ns - length_ns) ||
			       map_find(&path->delays, ~(uint64_t)tid, row->time_ns)
		       ? WAIT_ON_PATH
		       : WAIT_OFF_PATH;
}

static bool outranks(const struct long_wait *wait, const struct long_wait *other)
{
	return (COMPARE(wait->rank, other->rank) ?: COMPARE(wait->length_ns, other->length_ns)) > 0;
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
	return a->cause == b->cause && a->stack == b->stack;
}

static void drop(struct profile *profile, struct long_wait *wait)
{
	memmove(wait, wait + 1,
		(size_t)(vector_last(&profile->longest_waits) - wait) * sizeof(*wait));
	profile->longest_waits.count--;
}

/* False if it is too short for the list. */
static bool enter(const struct wait_search *search, const struct long_wait *wait)
{
	typeof(search->profile->longest_waits) *list = &search->profile->longest_waits;
	vector_for_each(piece, list)
		if (is_piece_of(piece, wait))
			drop(search->profile, piece);
	vector_push(list, *wait);
	struct long_wait *place = vector_last(list), *last = NULL;
	for (; place > list->items && outranks(wait, place - 1); place--)
		*place = place[-1];
	*place = *wait;
	size_t alike = 0;
	vector_for_each(other, list)
		if (are_of_a_kind(other, wait) && alike++ == search->of_a_kind_max)
			last = other;
	if (!last && list->count > search->wanted)
		last = vector_last(list);
	if (last)
		drop(search->profile, last);
	return last != place;
}

static void add_row(void *context, const struct row_ref *ref, struct long_wait wait)
{
	struct wait_search *search = context;
	const typeof(search->profile->longest_waits) *list = &search->profile->longest_waits;
	const struct row *row = ref->row;
	if ((list->count == search->wanted && !outranks(&wait, vector_last(list))) ||
	    (wait.rank == WAIT_OF_IDLE_THREAD && search->path->sets_idle_aside))
		return;
	uint32_t *refused_us =
		map_insert(&search->refused_us_by_stack, (uint64_t)wait.rank << 32 | row->location,
			   (uint64_t)row->cause << 32 | row->caller, 0);
	if (!row->clipped && wait.length_ns / NS_PER_US < *refused_us)
		return;
	describe(search, row, &wait);
	if (!enter(search, &wait) && !row->clipped)
		*refused_us = (uint32_t)MIN(wait.length_ns / NS_PER_US, (uint64_t)UINT32_MAX);
}

static struct error *read_waits(struct wait_search *search, wait_visitor *visit, void *context)
{
	const struct source *source = search->source;
	uint64_t start_ns = replay_description(source->replay)->start_ns;
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		source->replay,
		&(struct cursor_request){ source->filter, ROW_OF_WAIT, .unordered = true,
					  .skips_path = true, .reads_ahead = true });
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		if (ref.block_serial != search->block_serial)
			map_clear(&search->refused_us_by_stack);
		search->block = ref.block;
		search->block_serial = ref.block_serial;
		if (ref.origin->tid == UNKNOWN_ID || ref.row->clipped & WAIT_IS_JOINED)
			continue;
		struct extent extent = join_pieces(search, ref.row, *ref.counts);
		if (extent.to_ns != extent.from_ns)
			visit(context, &ref,
			      (struct long_wait){
				      rank_of(search, ref.row, *ref.counts),
				      .length_ns = extent.to_ns - extent.from_ns,
				      .from_ns = subtract_or_zero(extent.from_ns, start_ns),
				      .clipped = extent.clipped });
	}
}

struct error *visit_waits(const struct source *source, wait_visitor *visit, void *context)
{
	CLEANUP(search_deinit)
	struct wait_search search = { NULL, source, replay_critical_path(source->replay) };
	return read_waits(&search, visit, context);
}

struct error *longest_waits_add(struct profile *profile, const struct source *source,
				uint32_t wanted)
{
	if (wanted && !description_has_waits(replay_description(source->replay)))
		return error_failure("%s has no waits; record with --off-cpu",
				     replay_path(source->replay));
	CLEANUP(search_deinit)
	struct wait_search search = { profile, source, replay_critical_path(source->replay),
				      wanted ?: LONGEST_WAITS, wanted ?: OF_A_KIND_MAX };
	return read_waits(&search, add_row, &search);
}
