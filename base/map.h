/*
 * The hash map: a pair of numbers to a 32-bit value, usually an index into a vector.
 * All zeros is an empty one. For keys that are text or bytes, see base/string_table.h.
 */
#pragma once

#include "base/alloc.h"

struct map_entry {
	uint64_t first, second;
	uint32_t value;
	bool used;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity; /* capacity is 0 or a power of two */
};

void map_deinit(struct map *map);
void map_clear(struct map *map);
void map_grow(struct map *map);
void map_remove(struct map *map, uint64_t first, uint64_t second);

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
	uint64_t hash = first * 0x9e3779b97f4a7c15 + second * 0xc2b2ae3d27d4eb4f;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}

/* The entry that holds the key, or the free one where it belongs. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t first, uint64_t second)
{
	for (size_t slot = hash_pair(first, second);; slot++) {
		struct map_entry *entry = &map->entries[slot & (map->capacity - 1)];
		if (!entry->used || (entry->first == first && entry->second == second))
			return entry;
	}
}

/* Starts to load the key's entry. Unless it is inlined early, gcc drops it as having no effect. */
static inline __attribute__((always_inline)) void map_prefetch(const struct map *map,
							       uint64_t first, uint64_t second)
{
	if (map->capacity)
		__builtin_prefetch(&map->entries[hash_pair(first, second) & (map->capacity - 1)]);
}

/* NULL if absent. The pointer holds until the map changes. */
static inline uint32_t *map_find(const struct map *map, uint64_t first, uint64_t second)
{
	if (!map->count)
		return NULL;
	struct map_entry *entry = map_probe(map, first, second);
	return entry->used ? &entry->value : NULL;
}

/* The key's value, which is set to `fresh` if the key is new. */
static inline uint32_t *map_insert(struct map *map, uint64_t first, uint64_t second, uint32_t fresh)
{
	if (map->count * 3 >= map->capacity * 2)
		map_grow(map);
	struct map_entry *entry = map_probe(map, first, second);
	if (!entry->used) {
		*entry = (struct map_entry){ first, second, fresh, true };
		map->count++;
	}
	return &entry->value;
}

static inline void map_set(struct map *map, uint64_t first, uint64_t second, uint32_t value)
{
	*map_insert(map, first, second, value) = value;
}

/* `entry` points at each entry in turn, in no order. */
#define map_for_each(entry, map)                                                                   \
	for (struct map_entry * (entry) = (map)->entries;                                          \
	     (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++)                     \
		if ((entry)->used)
