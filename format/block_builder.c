#include "format/block_builder.h"

/* Well within the format's limits: larger blocks hardly compress better, and cost memory. */
enum {
	FULL_ROWS = BLOCK_ROWS_MAX / 4,
	FULL_FRAMES = BLOCK_FRAMES_MAX / 8,
	FULL_TEXT_BYTES = 4 << 20,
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
	map_deinit(&builder->location_by_address);
	map_deinit(&builder->frame_by_call);
	string_table_deinit(&builder->texts);
	vector_deinit(&builder->last_stack);
}

void block_builder_clear(struct block_builder *builder)
{
	block_reset(&builder->block, builder->block.event, builder->block.width);
	map_clear(&builder->origin_by_task);
	map_clear(&builder->location_by_address);
	map_clear(&builder->frame_by_call);
	string_table_deinit(&builder->texts);
	builder->texts = (struct string_table){ 0 };
	builder->last_stack.count = 0;
}

bool block_builder_is_full(const struct block_builder *builder)
{
	return builder->block.rows.count >= FULL_ROWS ||
	       builder->block.frames.count >= FULL_FRAMES ||
	       builder->block.text.count >= FULL_TEXT_BYTES;
}

static uint32_t add_origin(struct block_builder *builder, const struct origin *origin)
{
	struct block *block = &builder->block;
	uint32_t fresh = (uint32_t)block->origins.count;
	uint64_t task = (uint64_t)(uint32_t)origin->tid << 32 | (uint32_t)origin->cpu;
	uint32_t *index = map_insert(&builder->origin_by_task,
				     origin->stream + hash_pair(origin->process, origin->region),
				     task, fresh);
	if (*index != fresh) {
		const struct origin *known = &block->origins.items[*index];
		if (known->pid == origin->pid && known->process == origin->process &&
		    known->region == origin->region && known->stream == origin->stream &&
		    !memcmp(known->comm, origin->comm, COMM_BYTES))
			return *index;
	}
	vector_push(&block->origins, *origin);
	return *index = fresh;
}

static uint64_t place_of(const struct location *location)
{
	return (uint64_t)location->object << 32 | (uint32_t)location->offset;
}

void block_builder_expect(const struct block_builder *builder, const struct location *location)
{
	map_prefetch(&builder->location_by_address, location->ip, place_of(location));
}

static uint32_t add_location(struct block_builder *builder, const struct location *location)
{
	struct block *block = &builder->block;
	uint32_t fresh = (uint32_t)block->locations.count;
	uint32_t *index =
		map_insert(&builder->location_by_address, location->ip, place_of(location), fresh);
	if (*index != fresh && block->locations.items[*index].offset == location->offset)
		return *index;
	vector_push(&block->locations, *location);
	return *index = fresh;
}

static uint32_t add_frame(struct block_builder *builder, struct frame frame)
{
	uint32_t fresh = (uint32_t)builder->block.frames.count;
	uint32_t index = *map_insert(&builder->frame_by_call, frame.location, frame.caller, fresh);
	if (index == fresh)
		vector_push(&builder->block.frames, frame);
	return index;
}

static size_t shared_depth(const struct block_builder *builder, const struct stack *stack)
{
	size_t shared = 0;
	for (; shared < stack->depth && shared < builder->last_stack.count; shared++) {
		const struct location *fresh = &stack->locations[stack->depth - 1 - shared];
		const struct location *last =
			&builder->block.locations.items[builder->last_stack.items[shared].location];
		if (fresh->ip != last->ip || fresh->offset != last->offset ||
		    fresh->object != last->object)
			break;
	}
	return shared;
}

/* The innermost location, and the frame that called it. */
static struct frame add_stack(struct block_builder *builder, const struct stack *stack)
{
	size_t shared = builder->last_stack.count = shared_depth(builder, stack);
	struct frame at = shared ? *vector_last(&builder->last_stack) : (struct frame){ 0 };
	/* From the outside in, so that a row's new frames are consecutive, as the format needs. */
	for (size_t level = stack->depth - shared; level-- > 0;) {
		if (at.location)
			at.caller = add_frame(builder, at);
		at.location = add_location(builder, &stack->locations[level]);
		vector_push(&builder->last_stack, at);
	}
	return at;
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
