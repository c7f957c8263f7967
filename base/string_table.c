#include "base/string_table.h"

#include "base/arithmetic.h"

void string_table_deinit(struct string_table *table)
{
	vector_deinit(&table->strings);
	vector_deinit(&table->slots);
	arena_deinit(&table->arena);
}

static uint64_t hash_bytes(const char *bytes, size_t length)
{
	uint64_t hash = length, words[2];
	/* Copies of a fixed size are plain loads, which matters for the long keys of stacks. */
	for (; length >= sizeof(words); bytes += sizeof(words), length -= sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		hash = hash_pair(hash ^ words[0], words[1]);
	}
	words[0] = words[1] = 0;
	if (length)
		memcpy(words, bytes, length);
	return hash_pair(hash ^ words[0], words[1]);
}

/* A free slot has the hash 0. */
static uint32_t slot_hash(const char *bytes, size_t length)
{
	return (uint32_t)hash_bytes(bytes, length) ?: 1;
}

/* The slot that holds the bytes, or the free one where they belong. */
static struct string_slot *probe(const struct string_table *table, uint32_t hash, const char *bytes,
				 size_t length)
{
	for (size_t at = hash;; at++) {
		struct string_slot *slot = &table->slots.items[at & (table->slots.count - 1)];
		if (!slot->hash)
			return slot;
		const struct interned *known = &table->strings.items[slot->number];
		if (slot->hash == hash && known->length == length &&
		    (!length || !memcmp(known->text, bytes, length)))
			return slot;
	}
}

static void grow(struct string_table *table)
{
	AUTO_VECTOR typeof(table->slots) other = { 0 };
	vector_resize(&other, MAX(2 * table->slots.count, (size_t)16));
	vector_for_each(slot, &table->slots) {
		size_t at = slot->hash;
		while (slot->hash && other.items[at & (other.count - 1)].hash)
			at++;
		if (slot->hash)
			other.items[at & (other.count - 1)] = *slot;
	}
	typeof(other) old = table->slots;
	table->slots = other;
	other = old;
}

const uint32_t *string_table_find(const struct string_table *table, const char *text)
{
	if (!table->slots.count)
		return NULL;
	const struct string_slot *slot =
		probe(table, slot_hash(text, strlen(text)), text, strlen(text));
	return slot->hash ? &slot->number : NULL;
}

uint32_t string_table_add_bytes(struct string_table *table, const void *bytes, size_t length)
{
	if (table->strings.count * 3 >= table->slots.count * 2)
		grow(table);
	uint32_t hash = slot_hash(bytes, length);
	struct string_slot *slot = probe(table, hash, bytes, length);
	if (!slot->hash) {
		vector_push(&table->strings,
			    (struct interned){ arena_copy(&table->arena, bytes, length), length });
		*slot = (struct string_slot){ hash, (uint32_t)table->strings.count - 1 };
	}
	return slot->number;
}
