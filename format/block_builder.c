#include "format/block_builder.h"

#include "base/arithmetic.h"

/* Well within the format's limits: larger blocks hardly compress better, and cost memory. */
enum {
	FULL_ROWS = BLOCK_ROWS_MAX / 4,
	FULL_FRAMES = BLOCK_FRAMES_MAX / 8,
	FULL_TEXT_BYTES = 4 << 20,
	INDEX_SLOTS_MIN = 64,
};

void block_builder_init(struct block_builder *builder, uint32_t event, uint32_t width)
{
	*builder = (struct block_builder){ 0 };
	block_reset(&builder->block, event, width);
}

void block_builder_deinit(struct block_builder *builder)
{
	block_deinit(&builder->block);
	map_deinit(&builder->origin_by_task);
	free(builder->locations.slots);
	free(builder->frames.slots);
	string_table_deinit(&builder->texts);
	vector_deinit(&builder->last_callers);
}

void block_builder_clear(struct block_builder *builder)
{
	block_reset(&builder->block, builder->block.event, builder->block.width);
	map_clear(&builder->origin_by_task);
	string_table_deinit(&builder->texts);
	builder->texts = (struct string_table){ 0 };
	builder->last_callers.count = 0;
}

bool block_builder_is_full(const struct block_builder *builder)
{
	return builder->block.rows.count >= FULL_ROWS ||
	       builder->block.frames.count >= FULL_FRAMES ||
	       builder->block.text.count >= FULL_TEXT_BYTES;
}

static bool is_same_origin(const struct origin *a, const struct origin *b)
{
	return a->stream == b->stream && a->tid == b->tid && a->cpu == b->cpu && a->pid == b->pid &&
	       a->process == b->process && a->region == b->region &&
	       !memcmp(a->comm, b->comm, COMM_BYTES);
}

static uint32_t add_origin(struct block_builder *builder, const struct origin *origin)
{
	struct block *block = &builder->block;
	uint32_t last = block->rows.count ? vector_last(&block->rows)->origin : 0;
	if (block->rows.count && is_same_origin(&block->origins.items[last], origin))
		return last;
	uint32_t fresh = (uint32_t)block->origins.count;
	uint64_t task = (uint64_t)(uint32_t)origin->tid << 32 | (uint32_t)origin->cpu;
	uint32_t *index = map_insert(&builder->origin_by_task,
				     origin->stream + hash_pair(origin->process, origin->region),
				     task, fresh);
	if (*index != fresh && is_same_origin(&block->origins.items[*index], origin))
		return *index;
	vector_push(&block->origins, *origin);
	return *index = fresh;
}

static bool is_same_location(const struct location *a, const struct location *b)
{
	return !((a->ip ^ b->ip) | (a->offset ^ b->offset) | (a->object ^ b->object));
}

static uint32_t hash_location(const struct location *location, uint32_t caller_hash)
{
	return (uint32_t)((location->ip + location->object + caller_hash * 0xc2b2ae3d27d4eb4f) *
				  0x9e3779b97f4a7c15 >>
			  32) ^
	       (uint32_t)(location_bias(location) * 0xd6e8feb86659fd93 >> 32);
}

static void index_add(struct dictionary_index *index, struct index_slot fresh)
{
	size_t at = fresh.hash;
	while (index->slots[at & index->mask].place)
		at++;
	index->slots[at & index->mask] = fresh;
}

/* Keeps it at most a third full. */
static void index_reserve(struct dictionary_index *index, size_t entries)
{
	if (3 * entries <= index->mask)
		return;
	size_t count = INDEX_SLOTS_MIN;
	while (count <= 3 * entries)
		count *= 2;
	struct dictionary_index old = *index;
	*index = (struct dictionary_index){ xcalloc(count, sizeof(*index->slots)), count - 1 };
	for (size_t at = 0; old.slots && at <= old.mask; at++)
		if (old.slots[at].place)
			index_add(index, old.slots[at]);
	free(old.slots);
}

static void index_clear(struct dictionary_index *index)
{
	if (index->slots)
		memset(index->slots, 0, (index->mask + 1) * sizeof(*index->slots));
}

static void make_room(struct block_builder *builder, size_t depth)
{
	struct block *block = &builder->block;
	/* As late as this, clearing them also brings them into the cache. */
	if (block->locations.count == 1) {
		index_clear(&builder->locations);
		index_clear(&builder->frames);
	}
	vector_reserve(&block->locations, block->locations.count + depth);
	vector_reserve(&block->frames, block->frames.count + depth);
	vector_reserve(&builder->last_callers, depth);
	index_reserve(&builder->locations, block->locations.count + depth);
	index_reserve(&builder->frames, block->frames.count + depth);
}

static inline uint32_t add_location(struct block_builder *builder, const struct location *location)
{
	struct block *block = &builder->block;
	uint32_t hash = hash_location(location, 0);
	for (size_t at = hash;; at++) {
		struct index_slot *slot = &builder->locations.slots[at & builder->locations.mask];
		if (!slot->place) {
			*slot = (struct index_slot){ hash, (uint32_t)block->locations.count++ };
			block->locations.items[slot->place] = *location;
			return slot->place;
		}
		if (slot->hash == hash &&
		    is_same_location(&block->locations.items[slot->place], location))
			return slot->place;
	}
}

/* Whether `frame` is that of the first `count` callers, of which `known` have their frames. */
static bool adopt_frames(const struct block *block, struct known_caller *callers, size_t known,
			 size_t count, uint32_t frame)
{
	for (; count > known; count--, frame = block->frames.items[frame].caller) {
		if (!frame ||
		    !is_same_location(&block->locations.items[block->frames.items[frame].location],
				      &callers[count - 1].location))
			return false;
		callers[count - 1].frame = frame;
	}
	return frame == (known ? callers[known - 1].frame : 0);
}

/* How many of the callers the block has. One look-up finds a whole stack that it has had. */
static size_t find_frames(struct block_builder *builder, size_t known, size_t count)
{
	struct known_caller *callers = builder->last_callers.items;
	const struct dictionary_index *index = &builder->frames;
	for (; count > known; count--) {
		uint32_t hash = callers[count - 1].hash;
		for (size_t at = hash; index->slots[at & index->mask].place; at++)
			if (index->slots[at & index->mask].hash == hash &&
			    adopt_frames(&builder->block, callers, known, count,
					 index->slots[at & index->mask].place))
				return count;
	}
	return known;
}

/* The innermost location, and the frame that called it. */
static struct frame add_stack(struct block_builder *builder, const struct stack *stack)
{
	if (!stack->depth)
		return (struct frame){ 0 };
	make_room(builder, stack->depth);
	__builtin_prefetch(&builder->locations.slots[hash_location(stack->locations, 0) &
						     builder->locations.mask]);
	size_t count = stack->depth - 1, known = 0, most = MIN(count, builder->last_callers.count);
	struct known_caller *callers = builder->last_callers.items;
	while (known < most &&
	       is_same_location(&callers[known].location, &stack->locations[count - known]))
		known++;
	uint32_t hash = known ? callers[known - 1].hash : 1;
	for (size_t level = known; level < count; level++) {
		callers[level].location = stack->locations[count - level];
		callers[level].hash = hash = hash_location(&stack->locations[count - level], hash);
		builder->last_callers.count = count;
		__builtin_prefetch(&builder->frames.slots[hash & builder->frames.mask]);
	}
	struct block *block = &builder->block;
	/* From the outside in, so that a row's new frames are consecutive, as the format needs. */
	for (size_t level = find_frames(builder, known, count); level < count; level++) {
		uint32_t frame = callers[level].frame = (uint32_t)block->frames.count++;
		block->frames.items[frame] =
			(struct frame){ add_location(builder, &callers[level].location),
					level ? callers[level - 1].frame : 0 };
		index_add(&builder->frames, (struct index_slot){ callers[level].hash, frame });
	}
	return (struct frame){ add_location(builder, stack->locations),
			       count ? callers[count - 1].frame : 0 };
}

static uint32_t add_text(struct block_builder *builder, const char *text)
{
	struct block *block = &builder->block;
	size_t length = strnlen(text, NAME_BYTES_MAX);
	uint32_t number = string_table_add_bytes(&builder->texts, text, length);
	if (number == block->text_starts.count) {
		vector_push(&block->text_starts, (uint32_t)block->text.count);
		vector_append(&block->text, string_table_get(&builder->texts, number), length + 1);
	}
	block->text_bytes += length;
	return number;
}

static void add_value(struct block_builder *builder, size_t row, const struct field_value *given)
{
	struct block *block = &builder->block;
	bool is_text = given->value.type == VALUE_TEXT;
	size_t place = 0;
	while (place < block->columns.count && block->columns.items[place].field != given->field)
		place++;
	if (place == block->columns.count)
		vector_push(&block->columns, (struct block_column){ given->field, is_text });
	struct block_column *column = &block->columns.items[place];
	vector_resize(&column->values, row + 1);
	vector_resize(&column->known, row + 1);
	column->values.items[row] =
		is_text ? add_text(builder, given->value.text) : given->value.number;
	column->known.items[row] = is_text == column->is_text;
}

void block_builder_add(struct block_builder *builder, const struct readout *readout,
		       const struct stack *stack)
{
	builder->block.callers += stack->depth ? stack->depth - 1 : 0;
	struct frame innermost = add_stack(builder, stack);
	struct row row = {
		.time_ns = readout->time_ns,
		.origin = (uint16_t)add_origin(builder, &readout->origin),
		.number = (uint16_t)builder->block.rows.count,
		.location = innermost.location,
		.caller = innermost.caller,
		.kind = readout->kind,
		.cause = readout->cause,
		.truncated = stack->truncated,
		.is_recursive = readout->is_recursive,
		.clipped = readout->clipped,
	};
	for (size_t i = 0; i < readout->values.count; i++)
		if (value_is_known(readout->values.items[i].value))
			add_value(builder, row.number, &readout->values.items[i]);
	vector_push(&builder->block.rows, row);
	vector_append(&builder->block.counts, readout->counts, builder->block.width);
}
