#include "base/map.h"

#include <string.h>

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map->count = 0;
}

void map_grow(struct map *map)
{
	struct map old = *map;
	size_t capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = xcalloc(capacity, sizeof(*map->entries));
	map->capacity = capacity;
	map_for_each(entry, &old)
		*map_probe(map, entry->first, entry->second) = *entry;
	free(old.entries);
}

void map_remove(struct map *map, uint64_t first, uint64_t second)
{
	if (!map->count)
		return;
	struct map_entry *removed = map_probe(map, first, second);
	if (!removed->used)
		return;
	/* Later entries of the run move into the hole, so that probes need no tombstones. */
	size_t mask = map->capacity - 1, hole = (size_t)(removed - map->entries);
	for (size_t slot = (hole + 1) & mask; map->entries[slot].used; slot = (slot + 1) & mask) {
		const struct map_entry *entry = &map->entries[slot];
		size_t home = hash_pair(entry->first, entry->second) & mask;
		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			map->entries[hole] = *entry;
			hole = slot;
		}
	}
	map->entries[hole].used = false;
	map->count--;
}
