/* Numbers distinct byte strings 0, 1, 2... in order of arrival. All zeros is an empty table. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct interned {
	const char *text; /* a copy that never moves, aligned to 8 bytes, with a NUL after it */
	size_t length;
};

struct string_slot {
	uint32_t hash, number;
};

struct string_table {
	VECTOR(struct interned) strings;
	/* These are a third the size of a map's, as there may be millions. */
	VECTOR(struct string_slot) slots;
	struct arena arena;
};

void string_table_deinit(struct string_table *table);

uint32_t string_table_add_bytes(struct string_table *table, const void *bytes, size_t length);

/* NULL if it is not there. */
const uint32_t *string_table_find(const struct string_table *table, const char *text);

static inline uint32_t string_table_add(struct string_table *table, const char *text)
{
	return string_table_add_bytes(table, text, strlen(text));
}

static inline const char *string_table_get(const struct string_table *table, uint32_t number)
{
	return table->strings.items[number].text;
}
