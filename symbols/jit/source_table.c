#include "symbols/jit/source_table.h"

#include "base/encode.h"

void source_table_add(byte_vector *table, uint64_t offset, uint32_t line, const char *file)
{
	encode_varint(table, offset);
	encode_varint(table, line);
	encode_string(table, file);
}

bool source_table_next(struct cursor *table, struct source_stretch *stretch)
{
	if (!cursor_left(table))
		return false;
	stretch->offset = cursor_varint(table);
	stretch->line = (uint32_t)cursor_varint_up_to(table, UINT32_MAX);
	const char *name = cursor_string(table);
	stretch->file = *name ? name : stretch->file;
	return !table->failed;
}

const char *source_table_find(struct cursor table, uint64_t offset, uint32_t *line)
{
	struct source_stretch nearest = { 0 };
	for (struct source_stretch stretch = { 0 }; source_table_next(&table, &stretch);)
		if (stretch.offset <= offset && stretch.offset >= nearest.offset)
			nearest = stretch;
	*line = nearest.line;
	return nearest.file;
}
