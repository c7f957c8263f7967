#include "format/block.h"

static void drop_columns(struct block *block)
{
	vector_for_each(column, &block->columns) {
		vector_deinit(&column->values);
		vector_deinit(&column->known);
	}
	block->columns.count = block->text.count = block->text_starts.count = 0;
}

void block_deinit(struct block *block)
{
	drop_columns(block);
	vector_deinit(&block->columns);
	vector_deinit(&block->text);
	vector_deinit(&block->text_starts);
	vector_deinit(&block->rows);
	vector_deinit(&block->counts);
	vector_deinit(&block->origins);
	vector_deinit(&block->locations);
	vector_deinit(&block->frames);
}

void block_copy(struct block *block, const struct block *from)
{
	block_reset(block, from->event, from->width);
	block->holds_calls = from->holds_calls;
	block->callers = from->callers;
	block->text_bytes = from->text_bytes;
	block->locations.count = block->frames.count = 0;
	vector_append(&block->rows, from->rows.items, from->rows.count);
	vector_append(&block->counts, from->counts.items, from->counts.count);
	vector_append(&block->origins, from->origins.items, from->origins.count);
	vector_append(&block->locations, from->locations.items, from->locations.count);
	vector_append(&block->frames, from->frames.items, from->frames.count);
	vector_append(&block->text, from->text.items, from->text.count);
	vector_append(&block->text_starts, from->text_starts.items, from->text_starts.count);
	vector_for_each(column, &from->columns) {
		vector_push(&block->columns,
			    (struct block_column){ column->field, column->is_text });
		struct block_column *copy = vector_last(&block->columns);
		vector_append(&copy->values, column->values.items, column->values.count);
		vector_append(&copy->known, column->known.items, column->known.count);
	}
}

void block_reset(struct block *block, uint32_t event, uint32_t width)
{
	block->event = event;
	block->width = width;
	block->holds_calls = false;
	block->callers = block->text_bytes = 0;
	drop_columns(block);
	block->rows.count = block->counts.count = block->origins.count = 0;
	block->locations.count = block->frames.count = 0;
	vector_resize(&block->locations, 1);
	vector_resize(&block->frames, 1);
}

struct value block_value(const struct block *block, const struct row *row, uint32_t field,
			 enum field_type type)
{
	vector_for_each(column, &block->columns) {
		if (column->field != field || row->number >= column->known.count ||
		    !column->known.items[row->number])
			continue;
		uint64_t bits = column->values.items[row->number];
		const uint8_t *text =
			column->is_text ? block->text.items + block->text_starts.items[bits] : NULL;
		return value_of_type(type,
				     text ? TEXT_VALUE((const char *)text) : NUMBER_VALUE(bits));
	}
	return NULL_VALUE;
}
