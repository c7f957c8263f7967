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
	free(builder->locations.places);
	free(builder->frames.places);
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

static inline uint32_t *location_slot(const struct block_builder *builder,
				      const struct location *location)
{
	const struct location *all = builder->block.locations.items;
	for (size_t slot = hash_pair(location->ip + location->object, location->offset);; slot++) {
		uint32_t *place = &builder->locations.places[slot & builder->locations.mask];
		if (!*place || is_same_location(&all[*place], location))
			return place;
	}
}

static inline uint32_t *frame_slot(const struct block_builder *builder, struct frame frame)
{
	const struct frame *all = builder->block.frames.items;
	for (size_t slot = hash_pair(frame.location, frame.caller);; slot++) {
		uint32_t *place = &builder->frames.places[slot & builder->frames.mask];
		if (!*place || !memcmp(&all[*place], &frame, sizeof(frame)))
			return place;
	}
}

/* Keeps it at most a third full. If it had to grow for that, it is now empty. */
static bool index_grows(struct dictionary_index *index, size_t entries)
{
	if (3 * entries <= index->mask)
		return false;
	size_t slots = INDEX_SLOTS_MIN;
	while (slots <= 3 * entries)
		slots *= 2;
	uint32_t *places = xcalloc(slots, sizeof(*places));
	free(index->places);
	*index = (struct dictionary_index){ places, slots - 1 };
	return true;
}

static void index_clear(struct dictionary_index *index)
{
	if (index->places)
		memset(index->places, 0, (index->mask + 1) * sizeof(*index->places));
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
	if (index_grows(&builder->locations, block->locations.count + depth))
		for (uint32_t i = 1; i < block->locations.count; i++)
			*location_slot(builder, &block->locations.items[i]) = i;
	if (index_grows(&builder->frames, block->frames.count + depth))
		for (uint32_t i = 1; i < block->frames.count; i++)
			*frame_slot(builder, block->frames.items[i]) = i;
}

static inline uint32_t add_location(struct block_builder *builder, const struct location *location)
{
	uint32_t *place = location_slot(builder, location);
	if (!*place) {
		*place = (uint32_t)builder->block.locations.count++;
		builder->block.locations.items[*place] = *location;
	}
	return *place;
}

static inline uint32_t add_frame(struct block_builder *builder, struct frame frame)
{
	uint32_t *place = frame_slot(builder, frame);
	if (!*place) {
		*place = (uint32_t)builder->block.frames.count++;
		builder->block.frames.items[*place] = frame;
	}
	return *place;
}

/* The innermost location, and the frame that called it. */
static struct frame add_stack(struct block_builder *builder, const struct stack *stack)
{
	if (!stack->depth)
		return (struct frame){ 0 };
	make_room(builder, stack->depth);
	size_t callers = stack->depth - 1, known = MIN(callers, builder->last_callers.count);
	struct known_caller *last = builder->last_callers.items;
	size_t level = 0;
	while (level < known &&
	       is_same_location(&last[level].location, &stack->locations[callers - level]))
		level++;
	uint32_t caller = level ? last[level - 1].frame : 0;
	/* From the outside in, so that a row's new frames are consecutive, as the format needs. */
	for (; level < callers; level++) {
		const struct location *location = &stack->locations[callers - level];
		caller = add_frame(builder,
				   (struct frame){ add_location(builder, location), caller });
		last[level] = (struct known_caller){ *location, caller };
		builder->last_callers.count = level + 1;
	}
	return (struct frame){ add_location(builder, stack->locations), caller };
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
