/* Puts a block's locations in the order in which the format stores them. */
#include "base/arithmetic.h"
#include "base/map.h"
#include "base/radix.h"
#include "format/block_codec.h"

/* Locations that differ only in the low half of their offsets. */
struct location_span {
	uint64_t bias;
	uint32_t object, high_offset;
	uint32_t number; /* in the order of their first locations */
};

static int compare_spans(const void *left, const void *right)
{
	const struct location_span *a = left, *b = right;
	return COMPARE(a->object, b->object) ?:
	       COMPARE(a->bias, b->bias)     ?:
					       COMPARE(a->high_offset, b->high_offset);
}

/* A key is the rank of the location's span, above the low half of its offset. */
static void make_keys(const struct block *block, struct ranked *entries, size_t count)
{
	CLEANUP(map_deinit) struct map numbers = { 0 };
	AUTO_VECTOR VECTOR(struct location_span) spans = { 0 };
	const struct location *locations = block->locations.items;
	for (uint32_t i = 0, number = 0; i < count; i++) {
		const struct location *location = &locations[i + 1];
		struct location_span span = { location_bias(location), location->object,
					      (uint32_t)(location->offset >> 32),
					      (uint32_t)spans.count };
		if (!spans.items || compare_spans(&span, &spans.items[number]))
			number = *map_insert(&numbers, span.bias,
					     (uint64_t)span.object << 32 | span.high_offset,
					     span.number);
		if (number == span.number)
			vector_push(&spans, span);
		entries[i] = (struct ranked){ number, i + 1 };
	}
	vector_sort(&spans, compare_spans);
	AUTO_FREE uint64_t *ranks = xcalloc(spans.count, sizeof(*ranks));
	for (size_t rank = 0; rank < spans.count; rank++)
		ranks[spans.items[rank].number] = rank;
	for (size_t i = 0; i < count; i++)
		entries[i].key = ranks[entries[i].key] << 32 | (uint32_t)locations[i + 1].offset;
}

static void renumber(struct block *block, const struct ranked *sorted, size_t count)
{
	size_t size = (count + 1) * sizeof(struct location);
	AUTO_FREE struct location *old = memcpy(xmalloc(size), block->locations.items, size);
	AUTO_FREE uint32_t *renumbered = xcalloc(count + 1, sizeof(*renumbered));
	for (uint32_t i = 0; i < count; i++) {
		block->locations.items[i + 1] = old[sorted[i].item];
		renumbered[sorted[i].item] = i + 1;
	}
	vector_for_each(frame, &block->frames)
		frame->location = renumbered[frame->location];
	vector_for_each(row, &block->rows)
		row->location = renumbered[row->location];
}

void block_sort_locations(struct block *block)
{
	size_t count = block->locations.count - 1;
	if (!count)
		return;
	AUTO_FREE struct ranked *entries = xcalloc(2 * count, sizeof(*entries));
	make_keys(block, entries, count);
	renumber(block, radix_sort(entries, count), count);
}
