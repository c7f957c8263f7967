#include "base/arena.h"

enum {
	FIRST_SLAB_BYTES = 1024,
	SLAB_BYTES = 32 * 1024,
};

void arena_deinit(struct arena *arena)
{
	vector_for_each(slab, &arena->slabs)
		free(*slab);
	vector_deinit(&arena->slabs);
	*arena = (struct arena){ 0 };
}

static char *add_slab(struct arena *arena, size_t size)
{
	AUTO_FREE char *slab = xcalloc(1, size);
	vector_push(&arena->slabs, slab);
	return TAKE(slab);
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SLAB_BYTES / 4)
		return add_slab(arena, size);
	size = (size + 7) & ~(size_t)7;
	if (size > arena->left || !arena->next) {
		/* A small first slab, as there may be thousands of arenas that hold little. */
		bool small = !arena->slabs.count && size <= FIRST_SLAB_BYTES;
		arena->left = small ? FIRST_SLAB_BYTES : SLAB_BYTES;
		arena->next = add_slab(arena, arena->left);
	}
	char *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);
	if (length)
		memcpy(copy, bytes, length);
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return arena_strdup(arena, text);
}
