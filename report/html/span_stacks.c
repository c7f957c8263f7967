/* The stacks of single rows, and those within single calls. */
#include "report/html/spans.h"

static uint32_t add_note(struct spans *spans, const struct span_source *from, uint32_t parent,
			 const char *name, enum label_kind kind)
{
	struct label label = { profile_keep(from->profile, name), NULL, kind };
	return frame_tree_child(&spans->stacks, parent, frame_tree_label(&spans->stacks, label));
}

static uint32_t add_code(struct spans *spans, const struct span_source *from, uint32_t parent,
			 const struct block *block, uint32_t location)
{
	struct replay *replay = from->source->replay;
	uint32_t function = block->locations.items[location].function;
	const struct object_record *object =
		replay_object(replay, replay_function(replay, function)->object);
	struct label label = {
		profile_keep(from->profile, replay_symbol(replay, function) ?: "[unknown]"),
		profile_keep(from->profile, object->path),
		object->kind == OBJECT_KERNEL ? LABEL_KERNEL : LABEL_USER,
	};
	return frame_tree_child(&spans->stacks, parent, frame_tree_label(&spans->stacks, label));
}

static uint32_t node_of_frame(struct spans *spans, struct span_source *from,
			      const struct row_ref *ref, uint32_t frame)
{
	if (!frame)
		return ref->row->truncated ? add_note(spans, from, 0, NAME_OF_TRUNCATED, LABEL_NOTE)
					   : 0;
	uint32_t *node = &from->node_by_frame.items[2 * frame + ref->row->truncated];
	const struct frame *known = &ref->block->frames.items[frame];
	if (!*node)
		*node = add_code(spans, from, node_of_frame(spans, from, ref, known->caller),
				 ref->block, known->location);
	return *node;
}

static uint32_t add_leaf(struct spans *spans, const struct span_source *from, uint32_t parent,
			 const struct row_ref *ref)
{
	if (ref->row->location)
		return add_code(spans, from, parent, ref->block, ref->row->location);
	return ref->row->kind == READOUT_GAP ? add_note(spans, from, 0, "[gap]", LABEL_GAP)
					     : add_note(spans, from, 0, "[tail]", LABEL_TAIL);
}

uint32_t stack_of_row(struct spans *spans, struct span_source *from, const struct row_ref *ref)
{
	if (from->block_serial != ref->block_serial)
		from->node_by_frame.count = 0;
	from->block_serial = ref->block_serial;
	vector_resize(&from->node_by_frame, 2 * ref->block->frames.count);
	return add_leaf(spans, from, node_of_frame(spans, from, ref, ref->row->caller), ref);
}

/* A time at which a call of the thread begins or ends. */
struct edge {
	int32_t tid;
	int32_t open; /* how many calls are from here on */
	uint64_t time_ns;
};

struct explainer {
	struct spans *spans;
	struct span_source *from;
	VECTOR(struct edge) edges;
	struct map piece_by_key;
	size_t room; /* for pieces with their callers */
};

static void explainer_deinit(struct explainer *explainer)
{
	vector_deinit(&explainer->edges);
	map_deinit(&explainer->piece_by_key);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->time_ns, b->time_ns);
}

/* How many edges are at that time of that thread, or come before. */
static size_t edges_until(const struct explainer *explainer, struct edge wanted)
{
	size_t after = 0;
	for (size_t end = explainer->edges.count; after < end;) {
		size_t middle = after + (end - after) / 2;
		if (compare_edges(&explainer->edges.items[middle], &wanted) <= 0)
			after = middle + 1;
		else
			end = middle;
	}
	return after;
}

/* Once there are many, a piece loses its callers, and then its function, but never its count. */
static void add_piece(struct explainer *explainer, const struct row_ref *ref,
		      const struct edge *edge, uint64_t count)
{
	struct spans *spans = explainer->spans;
	struct span_source *from = explainer->from;
	size_t used = explainer->piece_by_key.count;
	uint32_t stack;
	if (used < explainer->room && spans->stacks.nodes.count < PIECES_MAX)
		stack = stack_of_row(spans, from, ref);
	else if (used < 2 * explainer->room)
		stack = add_leaf(spans, from,
				 add_note(spans, from, 0, "[no room for callers]", LABEL_NOTE),
				 ref);
	else
		stack = add_note(spans, from, 0, NAME_OF_OTHER, LABEL_NOTE);
	uint32_t event = from->source->places[ref->block->event];
	uint32_t piece = *map_insert(&explainer->piece_by_key, (uintptr_t)edge,
				     (uint64_t)stack << 32 | event, (uint32_t)spans->pieces.count);
	if (piece == spans->pieces.count)
		vector_push(&spans->pieces, (struct piece){ edge->time_ns, 0, from->recording,
							    edge->tid, stack, event });
	spans->pieces.items[piece].count += count;
}

/* As under --time, a sample is in or out, and a wait is cut. */
static void add_row(struct explainer *explainer, const struct row_ref *ref, uint64_t end_ns)
{
	bool is_wait = ref->role == ROW_OF_WAIT;
	uint64_t from_ns = is_wait ? subtract_or_zero(end_ns, *ref->counts) : end_ns;
	size_t at = edges_until(explainer, (struct edge){ ref->origin->tid, 0, from_ns });
	for (at -= at > 0; at + 1 < explainer->edges.count; at++) {
		const struct edge *edge = &explainer->edges.items[at];
		if (compare_edges(edge, &(struct edge){ ref->origin->tid, 0, end_ns }) > 0)
			return;
		if (!edge->open || edge->tid != ref->origin->tid)
			continue;
		uint64_t count = !is_wait ? *ref->counts
					  : subtract_or_zero(MIN(end_ns, edge[1].time_ns),
							     MAX(from_ns, edge->time_ns));
		if (count)
			add_piece(explainer, ref, edge, count);
	}
}

struct error *explain_calls(struct spans *spans, struct span_source *from, size_t first)
{
	CLEANUP(explainer_deinit)
	struct explainer explainer = { spans, from, .room = PIECES_MAX / from->recordings };
	for (const struct span *call = spans->calls.items + first;
	     call <= vector_last(&spans->calls); call++) {
		vector_push(&explainer.edges, (struct edge){ call->tid, 1, call->from_ns });
		vector_push(&explainer.edges,
			    (struct edge){ call->tid, -1, call->from_ns + call->length_ns });
	}
	vector_sort(&explainer.edges, compare_edges);
	for (size_t i = 1; i < explainer.edges.count; i++)
		explainer.edges.items[i].open += explainer.edges.items[i - 1].open;
	struct replay *replay = from->source->replay;
	AUTO_DESTROY(readout_cursor) *cursor = readout_cursor_create(
		replay,
		&(struct cursor_request){ from->source->filter, ROW_OF_LEADER | ROW_OF_WAIT,
					  .by_code = true, .unordered = true, .skips_path = true });
	from->node_by_frame.count = 0;
	for (struct row_ref ref;;) {
		TRY(readout_cursor_next(cursor, &ref));
		if (!ref.row)
			return NULL;
		if (ref.role == ROW_OF_WAIT || !ref.block->event)
			add_row(&explainer, &ref,
				subtract_or_zero(ref.row->time_ns,
						 replay_description(replay)->start_ns));
	}
}
