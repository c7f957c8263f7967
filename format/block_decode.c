#include "format/block_codec.h"
#include "format/column.h"

void block_decoder_deinit(struct block_decoder *decoder)
{
	for (size_t tag = 0; tag < ARRAY_SIZE(decoder->columns); tag++)
		vector_deinit(&decoder->columns[tag]);
	vector_deinit(&decoder->last_times);
	vector_deinit(&decoder->depths);
}

uint64_t block_decoder_values(const struct block_decoder *decoder, const struct block *block)
{
	uint64_t values = block->counts.count + block->columns.count * block->rows.count;
	for (size_t tag = 0; tag < BLOCK_TAGS_END; tag++)
		values += tag == TAG_ROW_COUNTS ? 0 : decoder->columns[tag].count;
	return values;
}

/* Whether the columns of one table, `first` to `last`, are equally long. */
static bool table_is_even(const struct block_decoder *decoder, int first, int last)
{
	for (int tag = first; tag <= last; tag++)
		if (decoder->columns[tag].count != decoder->columns[first].count)
			return false;
	return true;
}

static bool build_origins(const struct block_decoder *decoder, struct cursor comms,
			  struct block *block)
{
	const u64_vector *columns = decoder->columns;
	if (!table_is_even(decoder, TAG_ORIGIN_STREAM, TAG_ORIGIN_CPU))
		return false;
	for (int tag = TAG_ROW_COUNTS + 1; tag < BLOCK_TAGS_END; tag++)
		if (columns[tag].count && columns[tag].count != columns[TAG_ORIGIN_STREAM].count)
			return false;
	vector_resize(&block->origins, columns[TAG_ORIGIN_STREAM].count);
	for (size_t i = 0; i < block->origins.count; i++) {
		struct origin *origin = &block->origins.items[i];
		origin->stream = columns[TAG_ORIGIN_STREAM].items[i];
		origin->pid = (int32_t)(columns[TAG_ORIGIN_PID].items[i] - 1);
		origin->tid = (int32_t)(columns[TAG_ORIGIN_TID].items[i] - 1);
		origin->cpu = (int32_t)(columns[TAG_ORIGIN_CPU].items[i] - 1);
		if (columns[TAG_ORIGIN_PROCESS].count)
			origin->process = (uint32_t)columns[TAG_ORIGIN_PROCESS].items[i];
		if (columns[TAG_ORIGIN_REGION].count)
			origin->region = (uint32_t)columns[TAG_ORIGIN_REGION].items[i];
		const char *comm = cursor_string(&comms);
		memcpy(origin->comm, comm, strnlen(comm, COMM_BYTES - 1));
	}
	return !comms.failed;
}

static bool build_locations(const struct block_decoder *decoder, struct block *block)
{
	const u64_vector *columns = decoder->columns, *deltas = &columns[TAG_LOCATION_OFFSET];
	if (!table_is_even(decoder, TAG_AREA_OBJECT, TAG_AREA_LENGTH))
		return false;
	struct location *locations = vector_extend(&block->locations, deltas->count);
	size_t done = 0;
	for (size_t area = 0; area < columns[TAG_AREA_OBJECT].count; area++) {
		uint64_t object = columns[TAG_AREA_OBJECT].items[area];
		uint64_t bias = columns[TAG_AREA_BIAS].items[area];
		uint64_t length = columns[TAG_AREA_LENGTH].items[area];
		if (object > OBJECTS_MAX || length > deltas->count - done)
			return false;
		for (uint64_t offset = 0; length > 0; length--, done++) {
			offset += deltas->items[done];
			locations[done] =
				(struct location){ offset + bias, offset, (uint32_t)object };
		}
	}
	return done == deltas->count;
}

/* Hangs `added` frames from `*caller`, which becomes the last of them. */
static bool add_frames(struct block_decoder *decoder, uint64_t added, uint64_t *caller,
		       struct block *block)
{
	const u64_vector *call_sites = &decoder->columns[TAG_FRAME_LOCATION];
	if (added > call_sites->count - (block->frames.count - 1))
		return false;
	for (; added > 0; added--) {
		uint64_t location = call_sites->items[block->frames.count - 1];
		uint32_t depth = decoder->depths.items[*caller] + 1;
		if (!location || location >= block->locations.count || depth >= STACK_DEPTH_MAX)
			return false;
		vector_push(&decoder->depths, depth);
		vector_push(&block->frames,
			    (struct frame){ (uint32_t)location, (uint32_t)*caller });
		*caller = block->frames.count - 1;
	}
	return true;
}

static bool build_stacks(struct block_decoder *decoder, struct block *block)
{
	const uint64_t *anchors = decoder->columns[TAG_ROW_ANCHOR].items;
	const uint64_t *added = decoder->columns[TAG_ROW_NEW_FRAMES].items;
	struct row *rows = block->rows.items;
	uint64_t callers = 0;
	decoder->depths.count = 0;
	vector_resize(&decoder->depths, 1);
	for (size_t i = 0, count = block->rows.count; i < count; i++) {
		uint64_t caller = anchors[i];
		if (caller >= block->frames.count ||
		    (added[i] && !add_frames(decoder, added[i], &caller, block)))
			return false;
		callers += decoder->depths.items[caller];
		if (rows[i].location)
			rows[i].caller = (uint32_t)caller;
		else if (caller && rows[i].cause != GAP_OTHER)
			return false;
	}
	block->callers += callers;
	return true;
}

/* Only a gap has a cause, and it always has one. */
static bool is_known_row(uint64_t kind, uint64_t cause)
{
	return kind == READOUT_GAP ? cause && cause < GAP_OTHER : kind <= READOUT_TAIL && !cause;
}

/* False if the code does not fit the row. */
static inline bool read_code(struct block_decoder *decoder, uint64_t code, bool is_call,
			     struct row *row)
{
	uint64_t kind = code & ROW_KIND_MASK;
	uint64_t cause = (code & ~(uint64_t)(ROW_MARKED | ROW_CUTS)) >> ROW_CAUSE_SHIFT;
	if (!is_known_row(kind, cause)) {
		/* Its counts stay in the ledger, but its place may not mean what a sample's does.
		 */
		row->location = 0;
		row->kind = READOUT_GAP;
		row->cause = GAP_OTHER;
		decoder->unknown |= UNKNOWN_ROWS;
		return true;
	}
	row->kind = (uint8_t)kind;
	row->cause = (uint8_t)cause;
	row->truncated = code & ROW_MARKED && (!is_call || row->location);
	row->is_recursive = code & ROW_MARKED && is_call && !row->location;
	row->clipped = (uint8_t)((code & ROW_CUTS) >> ROW_CUTS_SHIFT);
	return is_call || (kind == READOUT_SAMPLE) == (row->location != 0);
}

static bool build_rows(struct block_decoder *decoder, uint64_t previous_ns, struct block *block)
{
	const u64_vector *columns = decoder->columns;
	if (!table_is_even(decoder, TAG_ROW_KIND, TAG_ROW_NEW_FRAMES))
		return false;
	/* Locals, since a store to a row might otherwise change any of these. */
	const size_t count = columns[TAG_ROW_KIND].count;
	const size_t origin_count = block->origins.count, location_count = block->locations.count;
	const uint64_t *codes = columns[TAG_ROW_KIND].items, *steps = columns[TAG_ROW_STEP].items;
	const uint64_t *origins = columns[TAG_ROW_ORIGIN].items;
	const uint64_t *locations = columns[TAG_ROW_LOCATION].items;
	const bool holds_calls = block->holds_calls;
	struct row *rows = vector_extend(&block->rows, count);
	vector_resize(&decoder->last_times, origin_count);
	uint64_t *last_times = decoder->last_times.items;

	for (size_t i = 0, seen = 0; i < count; i++) {
		uint64_t code = codes[i], origin = origins[i], location = locations[i];
		if (origin == seen && origin < origin_count)
			last_times[seen++] = previous_ns;
		if (origin >= seen || location >= location_count)
			return false;
		previous_ns = last_times[origin] += steps[i];
		rows[i] = (struct row){ previous_ns, (uint16_t)origin,
					.location = (uint32_t)location, .number = (uint16_t)i };
		/* Nearly every row is a sample with no mark, whose code is 0. */
		if ((code || !location) && !read_code(decoder, code, holds_calls, &rows[i]))
			return false;
	}
	return build_stacks(decoder, block);
}

static bool build_counts(struct block_decoder *decoder, struct cursor body, uint32_t event,
			 struct block *block)
{
	u64_vector *column = &decoder->columns[TAG_ROW_COUNTS];
	uint64_t reference = cursor_varint_up_to(&body, REFERENCE_STEP + event);
	column_decode(&body, BLOCK_ROWS_MAX, column);
	if (body.failed || column->count != block->rows.count)
		return false;
	const size_t rows = column->count, width = block->width;
	const uint64_t *values = column->items, *steps = decoder->columns[TAG_ROW_STEP].items;
	uint64_t *counts = block->counts.items;
	for (size_t i = 0; i < rows; i++, counts += width)
		counts[event] = values[i] + (reference == REFERENCE_NONE ? 0
					     : reference == REFERENCE_STEP
						     ? steps[i]
						     : counts[reference - REFERENCE_FIRST_COUNT]);
	return true;
}

static void decode_texts(struct cursor *body, struct block *block)
{
	const uint8_t *start = body->at;
	while (cursor_left(body) && block->text_starts.count < BLOCK_FRAMES_MAX * 4) {
		vector_push(&block->text_starts, (uint32_t)(body->at - start));
		cursor_text(body);
	}
	if (!body->failed)
		vector_append(&block->text, start, (size_t)(body->at - start));
}

static bool count_text(struct block *block, uint64_t number)
{
	const u32_vector *starts = &block->text_starts;
	if (number >= starts->count)
		return false;
	size_t end = number + 1 < starts->count ? starts->items[number + 1] : block->text.count;
	block->text_bytes += end - starts->items[number] - 1;
	return true;
}

static void decode_values(struct cursor *body, size_t rows, struct block *block)
{
	struct block_column *column = vector_extend(&block->columns, 1);
	*column = (struct block_column){ (uint32_t)cursor_varint_up_to(body, UINT32_MAX) };
	column->is_text = cursor_varint_up_to(body, 1);
	uint64_t spare = cursor_varint(body);
	column_decode(body, rows, &column->values);
	if (column->values.count != rows || block->columns.count > ROW_FIELDS_MAX)
		cursor_fail(body);
	uint8_t *known = vector_extend(&column->known, column->values.count);
	for (size_t i = 0; i < column->values.count; i++) {
		known[i] = column->values.items[i] != spare;
		if (known[i] && column->is_text && !count_text(block, column->values.items[i]))
			cursor_fail(body);
	}
}

static void spread_first_field(const u64_vector *by_origin, struct block *block)
{
	struct block_column column = { 0 };
	vector_for_each(row, &block->rows) {
		vector_push(&column.values, by_origin->items[row->origin]);
		vector_push(&column.known, by_origin->items[row->origin] != 0);
	}
	vector_push(&block->columns, column);
}

struct error *block_decode(struct block_decoder *decoder, struct cursor payload, uint64_t first_ns,
			   struct block *block)
{
	for (size_t tag = 0; tag < ARRAY_SIZE(decoder->columns); tag++)
		decoder->columns[tag].count = 0;
	struct cursor body, comms = cursor_over(NULL, 0), counts[GROUP_EVENTS_MAX];
	uint32_t width = 0;
	for (uint64_t tag, previous = 0; next_record(&payload, &tag, &body);) {
		if (tag < TAG_ORIGIN_STREAM || tag >= BLOCK_TAGS_END) {
			decoder->unknown |= UNKNOWN_COLUMNS;
			continue;
		}
		bool per_row = tag < TAG_ORIGIN_COMM || tag >= TAG_ROW_KIND;
		if (tag == TAG_ROW_COUNTS && width < block->width)
			counts[width++] = body;
		else if (tag == TAG_ROW_VALUES)
			decode_values(&body, decoder->columns[TAG_ROW_KIND].count, block);
		else if (tag <= previous)
			cursor_fail(&body);
		else if (tag == TAG_ORIGIN_COMM)
			comms = body;
		else if (tag == TAG_TEXTS)
			decode_texts(&body, block);
		else
			column_decode(&body, per_row ? BLOCK_ROWS_MAX : BLOCK_FRAMES_MAX,
				      &decoder->columns[tag]);
		TRY(cursor_check(&body, "or oversized column"));
		previous = tag;
	}
	TRY(cursor_check(&payload, "record"));

	bool sound = width == block->width && build_origins(decoder, comms, block) &&
		     build_locations(decoder, block) && build_rows(decoder, first_ns, block);
	if (sound)
		vector_extend(&block->counts, block->rows.count * width);
	for (uint32_t event = 0; sound && event < width; event++)
		sound = build_counts(decoder, counts[event], event, block);
	if (sound && decoder->columns[TAG_ORIGIN_FIRST_FIELD].count)
		spread_first_field(&decoder->columns[TAG_ORIGIN_FIRST_FIELD], block);
	return sound ? NULL : error_failure("its tables do not fit together, or exceed a limit");
}
