#include "query/path_legs.h"

#include "query/replay/path_rows.h"

static int compare_legs(const void *left, const void *right)
{
	const struct path_leg *a = left, *b = right;
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->from_ns, b->from_ns);
}

static void join_legs(path_legs *legs)
{
	vector_sort(legs, compare_legs);
	size_t kept = 0;
	vector_for_each(leg, legs) {
		struct path_leg *last = kept ? &legs->items[kept - 1] : NULL;
		if (last && last->tid == leg->tid && leg->from_ns <= last->to_ns)
			last->to_ns = MAX(last->to_ns, leg->to_ns);
		else
			legs->items[kept++] = *leg;
	}
	legs->count = kept;
}

struct error *list_path_legs(const struct replay *replay, path_legs *legs)
{
	const struct critical_path *path = replay_critical_path(replay);
	if (!path)
		return NULL;
	uint64_t start_ns = replay_description(replay)->start_ns;
	AUTO_DESTROY(block_reader) *reader = block_reader_create(replay, NULL);
	CLEANUP(block_deinit) struct block block = { 0 };
	uint32_t loaded = NO_STORED_BLOCK;
	vector_for_each(source, &path->blocks) {
		bool is_stored = source->stored != NO_STORED_BLOCK;
		if (is_stored && source->pieces.count && source->stored != loaded) {
			loaded = source->stored;
			TRY(block_reader_load(reader, loaded, &block));
		}
		vector_for_each(piece, &source->pieces) {
			const struct origin *origin =
				is_stored
					? &block.origins.items[block.rows.items[piece->row].origin]
					: &path->origins.items[piece->row];
			uint64_t to_ns = subtract_or_zero(piece->end_ns, start_ns);
			if (origin->tid != UNKNOWN_ID)
				vector_push(legs, (struct path_leg){
							  subtract_or_zero(to_ns, piece->length_ns),
							  to_ns, origin->tid });
		}
	}
	join_legs(legs);
	return NULL;
}
