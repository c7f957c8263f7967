#include "base/arithmetic.h"
#include "base/map.h"
#include "format/block_codec.h"
#include "format/column.h"

static bool same_area(const struct location *a, const struct location *b)
{
	return a->object == b->object && location_bias(a) == location_bias(b);
}

struct encoder {
	const struct block *block;
	struct payload *payload;
	u64_vector values, steps;
};

static void encoder_deinit(struct encoder *encoder)
{
	vector_deinit(&encoder->values);
	vector_deinit(&encoder->steps);
}

/* A column of `value`, which is an expression of `i`. */
#define ENCODE_COLUMN(encoder, tag, length, value)                                                 \
	({                                                                                         \
		(encoder)->values.count = 0;                                                       \
		uint64_t *column = vector_extend(&(encoder)->values, length);                      \
		for (size_t i = 0; i < (encoder)->values.count; i++)                               \
			column[i] = (value);                                                       \
		column_encode((encoder)->payload, tag, column, (encoder)->values.count);           \
	})

static void encode_origins(struct encoder *encoder)
{
	const struct origin *origins = encoder->block->origins.items;
	size_t count = encoder->block->origins.count;
	ENCODE_COLUMN(encoder, TAG_ORIGIN_STREAM, count, origins[i].stream);
	ENCODE_COLUMN(encoder, TAG_ORIGIN_PID, count, (uint32_t)origins[i].pid + 1);
	ENCODE_COLUMN(encoder, TAG_ORIGIN_TID, count, (uint32_t)origins[i].tid + 1);
	ENCODE_COLUMN(encoder, TAG_ORIGIN_CPU, count, (uint32_t)origins[i].cpu + 1);
	for (size_t i = 0; i < count; i++)
		encode_text(&encoder->payload->body, origins[i].comm);
	payload_end_record(encoder->payload, TAG_ORIGIN_COMM);
}

static void encode_optional_columns(struct encoder *encoder)
{
	const struct origin *origins = encoder->block->origins.items;
	size_t count = encoder->block->origins.count;
	bool has_processes = false, has_regions = false;
	for (size_t i = 0; i < count; i++) {
		has_processes |= origins[i].process != 0;
		has_regions |= origins[i].region != 0;
	}
	if (has_regions)
		ENCODE_COLUMN(encoder, TAG_ORIGIN_REGION, count, origins[i].region);
	if (has_processes)
		ENCODE_COLUMN(encoder, TAG_ORIGIN_PROCESS, count, origins[i].process);
}

static bool column_holds(const struct block_column *column, uint64_t value)
{
	for (size_t i = 0; i < column->values.count; i++)
		if (column->known.items[i] && column->values.items[i] == value)
			return true;
	return false;
}

/* A value that no row has. One just below the others keeps the column narrow. */
static uint64_t spare_value(const struct block_column *column)
{
	int64_t least = INT64_MAX;
	for (size_t i = 0; i < column->values.count; i++)
		if (column->known.items[i])
			least = MIN(least, (int64_t)column->values.items[i]);
	uint64_t spare = (uint64_t)least - 1;
	while (column_holds(column, spare))
		spare = hash_pair(spare, column->values.count);
	return spare;
}

static void encode_fields(struct encoder *encoder)
{
	const struct block *block = encoder->block;
	byte_vector *body = &encoder->payload->body;
	if (block->text.count) {
		vector_append(body, block->text.items, block->text.count);
		payload_end_record(encoder->payload, TAG_TEXTS);
	}
	vector_for_each(stored, &block->columns) {
		uint64_t spare = spare_value(stored);
		encode_varint(body, stored->field);
		encode_varint(body, stored->is_text);
		encode_varint(body, spare);
		ENCODE_COLUMN(encoder, TAG_ROW_VALUES, block->rows.count,
			      i < stored->known.count && stored->known.items[i]
				      ? stored->values.items[i]
				      : spare);
	}
}

static void encode_locations(struct encoder *encoder)
{
	const struct location *all = encoder->block->locations.items + 1;
	size_t count = encoder->block->locations.count - 1;
	AUTO_VECTOR VECTOR(size_t) starts = { 0 };
	for (size_t i = 0; i < count; i++)
		if (!i || !same_area(&all[i - 1], &all[i]))
			vector_push(&starts, i);
	size_t areas = starts.count;
	vector_push(&starts, count);
	const size_t *start = starts.items;

	ENCODE_COLUMN(encoder, TAG_AREA_OBJECT, areas, all[start[i]].object);
	ENCODE_COLUMN(encoder, TAG_AREA_BIAS, areas, location_bias(&all[start[i]]));
	ENCODE_COLUMN(encoder, TAG_AREA_LENGTH, areas, start[i + 1] - start[i]);
	ENCODE_COLUMN(encoder, TAG_LOCATION_OFFSET, count,
		      all[i].offset -
			      (i && same_area(&all[i - 1], &all[i]) ? all[i - 1].offset : 0));
}

static void find_steps(struct encoder *encoder)
{
	const struct block *block = encoder->block;
	AUTO_FREE uint64_t *last_times = xcalloc(block->origins.count, sizeof(*last_times));
	uint64_t previous_ns = encoder->payload->first_ns;
	uint32_t origins_seen = 0;
	vector_for_each(row, &block->rows) {
		/* The builder numbers origins in the order of their first rows. */
		if (row->origin == origins_seen)
			last_times[origins_seen++] = previous_ns;
		vector_push(&encoder->steps, row->time_ns - last_times[row->origin]);
		last_times[row->origin] = previous_ns = row->time_ns;
	}
}

static void encode_stacks(struct encoder *encoder)
{
	const struct block *block = encoder->block;
	size_t count = block->rows.count;
	AUTO_FREE uint64_t *anchors = xcalloc(count, sizeof(*anchors));
	AUTO_FREE uint64_t *new_frames = xcalloc(count, sizeof(*new_frames));
	uint32_t next = 1;
	for (size_t i = 0; i < count; i++) {
		uint32_t caller = block->rows.items[i].caller;
		anchors[i] = caller < next ? caller : block->frames.items[next].caller;
		new_frames[i] = caller < next ? 0 : caller + 1 - next;
		next += (uint32_t)new_frames[i];
	}
	column_encode(encoder->payload, TAG_ROW_ANCHOR, anchors, count);
	column_encode(encoder->payload, TAG_ROW_NEW_FRAMES, new_frames, count);
}

static uint64_t count_less_reference(const struct encoder *encoder, size_t row, uint32_t column,
				     uint32_t reference)
{
	const uint64_t *counts = block_counts(encoder->block, row);
	if (reference == REFERENCE_NONE)
		return counts[column];
	if (reference == REFERENCE_STEP)
		return counts[column] - encoder->steps.items[row];
	return counts[column] - counts[reference - REFERENCE_FIRST_COUNT];
}

/* A clock moves with the time, and two clocks with each other: their jitter is stored once. */
static uint32_t best_reference(const struct encoder *encoder, uint32_t column)
{
	size_t rows = encoder->block->rows.count, taken = MIN(rows, (size_t)COLUMN_PROBES);
	uint32_t best = REFERENCE_NONE;
	unsigned best_cost = UINT32_MAX;
	for (uint32_t tried = 0; tried < REFERENCE_FIRST_COUNT + column && best_cost; tried++) {
		uint64_t probes[COLUMN_PROBES];
		for (size_t i = 0; i < taken; i++)
			probes[i] = count_less_reference(encoder, i * rows / taken, column, tried);
		unsigned cost = column_cost(probes, taken);
		if (cost < best_cost) {
			best = tried;
			best_cost = cost;
		}
	}
	return best;
}

void block_encode(const struct block *block, struct payload *payload)
{
	CLEANUP(encoder_deinit) struct encoder encoder = { .block = block, .payload = payload };
	const struct row *rows = block->rows.items;
	size_t count = block->rows.count;
	payload->callers = block->callers + block->text_bytes;
	payload->first_ns = count ? rows[0].time_ns : 0;
	for (size_t i = 0; i < count; i++) {
		payload->first_ns = MIN(payload->first_ns, rows[i].time_ns);
		payload->last_ns = MAX(payload->last_ns, rows[i].time_ns);
	}
	find_steps(&encoder);

	encode_origins(&encoder);
	encode_locations(&encoder);
	ENCODE_COLUMN(&encoder, TAG_FRAME_LOCATION, block->frames.count - 1,
		      block->frames.items[i + 1].location);
	ENCODE_COLUMN(&encoder, TAG_ROW_KIND, count,
		      rows[i].kind | rows[i].cause << ROW_CAUSE_SHIFT |
			      (rows[i].truncated || rows[i].is_recursive ? ROW_MARKED : 0) |
			      rows[i].clipped << ROW_CUTS_SHIFT);
	ENCODE_COLUMN(&encoder, TAG_ROW_ORIGIN, count, rows[i].origin);
	ENCODE_COLUMN(&encoder, TAG_ROW_STEP, count, encoder.steps.items[i]);
	ENCODE_COLUMN(&encoder, TAG_ROW_LOCATION, count, rows[i].location);
	encode_stacks(&encoder);
	for (uint32_t event = 0; event < block->width; event++) {
		uint32_t reference = best_reference(&encoder, event);
		encode_varint(&payload->body, reference);
		ENCODE_COLUMN(&encoder, TAG_ROW_COUNTS, count,
			      count_less_reference(&encoder, i, event, reference));
	}
	encode_optional_columns(&encoder);
	encode_fields(&encoder);
}
