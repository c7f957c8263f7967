#include "symbols/jit/source_table.h"

#include "base/arithmetic.h"
#include "base/encode.h"

void source_table_add(byte_vector *table, uint64_t offset, uint32_t line, const char *file)
{
	encode_varint(table, offset);
	encode_varint(table, line);
	encode_string(table, file);
}

/* Steps from a stretch of all zeros through each in turn. */
static bool source_table_next(struct cursor *table, struct source_stretch *stretch)
{
	if (!cursor_left(table))
		return false;
	stretch->number++;
	stretch->offset = cursor_varint(table);
	stretch->line = (uint32_t)cursor_varint_up_to(table, UINT32_MAX);
	const char *name = cursor_string(table);
	stretch->file = *name ? name : stretch->file;
	return !table->failed;
}

static int compare_stretches(const void *left, const void *right)
{
	const struct source_stretch *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(a->number, b->number);
}

void source_table_read(struct cursor table, source_stretches *stretches)
{
	for (struct source_stretch stretch = { 0 }; source_table_next(&table, &stretch);)
		vector_push(stretches, stretch);
	vector_sort(stretches, compare_stretches);
}

struct source_stretch source_stretch_at(const source_stretches *stretches, uint64_t offset)
{
	size_t started = 0;
	for (size_t high = stretches->count; started < high;) {
		size_t middle = started + (high - started) / 2;
		if (stretches->items[middle].offset <= offset)
			started = middle + 1;
		else
			high = middle;
	}
	return started ? stretches->items[started - 1] : (struct source_stretch){ 0 };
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
