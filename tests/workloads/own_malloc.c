/* An allocator to link in or to preload. Its calloc and realloc are made of malloc and free. */
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static _Alignas(16) char pool[64 << 20];
static size_t used;

void *malloc(size_t size)
{
	size_t at = __atomic_fetch_add(&used, (size + 31) / 16 * 16, __ATOMIC_RELAXED);
	if (at + size + 16 > sizeof(pool))
		return NULL;
	memcpy(pool + at, &size, sizeof(size));
	return pool + at + 16;
}

void free(void *block)
{
	(void)block;
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	size_t had = 0;
	void *block = malloc(size);
	if (!old || !block)
		return block;
	memcpy(&had, (char *)old - 16, sizeof(had));
	memcpy(block, old, had < size ? had : size);
	free(old);
	return block;
}

__attribute__((destructor)) static void say_used(void)
{
	if (used && write(STDOUT_FILENO, "served\n", 7) < 0)
		_exit(1);
}
