/* Many small allocations that never move and are freed together. All zeros is an empty arena. */
#pragma once

#include "base/vector.h"

struct arena {
	VECTOR(char *) slabs;
	char *next;
	size_t left;
};

void arena_deinit(struct arena *arena);

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* A copy of `length` bytes, with a NUL after them. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
