/* Output that is rendered once and then copied. A key that loses its slot is rendered anew. */
#pragma once

#include "base/output.h"

struct fragment {
	uint64_t key;
	struct output text;
};

/* All zeros holds nothing, and may only be deinitialised. */
struct fragments {
	struct fragment *slots;
	size_t slot_count; /* a power of two */
	bool on_terminal;
};

/* Keys below `key_count` never share a slot. */
void fragments_init(struct fragments *fragments, size_t key_count,
		    const struct output *destination);
void fragments_deinit(struct fragments *fragments);

/* The text for `key`. If `*fresh`, it is empty and the caller must render it. */
static inline struct output *fragments_find(struct fragments *fragments, uint64_t key, bool *fresh)
{
	struct fragment *slot = &fragments->slots[key & (fragments->slot_count - 1)];
	*fresh = slot->key != key || !slot->text.buffer.items;
	if (*fresh) {
		if (!slot->text.buffer.items)
			output_init(&slot->text, OUTPUT_TO_MEMORY, NULL);
		slot->text.on_terminal = fragments->on_terminal;
		slot->key = key;
		slot->text.buffer.count = 0;
	}
	return &slot->text;
}

static inline void output_fragment(struct output *output, const struct output *text)
{
	/* A copy of a fixed size needs no call. */
	const size_t short_bytes = 64, size = text->buffer.count;
	if (size > short_bytes || text->buffer.capacity < short_bytes) {
		output_bytes(output, text->buffer.items, size);
		return;
	}
	char *at = output_room(output, short_bytes);
	memcpy(at, text->buffer.items, short_bytes);
	output_keep(output, at + size);
}
