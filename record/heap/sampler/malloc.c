/* The C library's allocation functions. Each passes the call on to the next that has its name. */
#include "record/heap/sampler/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static struct {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void *(*memalign)(size_t, size_t);
	void *(*aligned_alloc)(size_t, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	void *(*valloc)(size_t);
	void *(*pvalloc)(size_t);
	void *(*reallocarray)(void *, size_t, size_t);
} next;

#define FIND(name) (next.name = (typeof(next.name))dlsym(RTLD_NEXT, #name))

/* The first call comes before there is a second thread. dlsym() copes with getting no memory. */
__attribute__((noinline, cold)) static void find_functions(void)
{
	static volatile bool has_begun;
	if (has_begun)
		return;
	has_begun = true;
	int os_error = errno;
	FIND(free);
	FIND(malloc);
	FIND(calloc);
	FIND(realloc);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	FIND(valloc);
	FIND(pvalloc);
	FIND(reallocarray);
	errno = os_error;
}

#define LACKS(name) (RARELY(!next.name) && (find_functions(), !next.name))
#define ALLOCATE(name, size, ...)                                                                  \
	(LACKS(name) ? NULL : (begin_allocation(), count_block(next.name(__VA_ARGS__), size)))

EXPORTED void *malloc(size_t size)
{
	return ALLOCATE(malloc, size, size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return ALLOCATE(calloc, count * size, count, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(memalign, size, alignment, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, size, alignment, size);
}

EXPORTED void *valloc(size_t size)
{
	return ALLOCATE(valloc, size, size);
}

/* musl declares none. */
EXPORTED void *pvalloc(size_t size);

void *pvalloc(size_t size)
{
	return ALLOCATE(pvalloc, size, size);
}

EXPORTED int posix_memalign(void **result, size_t alignment, size_t size)
{
	if (LACKS(posix_memalign))
		return ENOMEM;
	begin_allocation();
	int failure = next.posix_memalign(result, alignment, size);
	if (!failure)
		count_block(*result, size);
	return failure;
}

__attribute__((noinline)) static void free_with_care(void *block)
{
	if (!block || LACKS(free))
		return;
	count_free(block);
	next.free(block);
}

/* The usual way needs no frame. */
EXPORTED void free(void *block)
{
	if (RARELY(may_be_sampled(block) || !next.free))
		free_with_care(block);
	else
		next.free(block);
}

/* It counts as a free and an allocation. If it fails, the old block stays. */
HOT void *count_resizing(void *old, uint32_t place, void *block, size_t size)
{
	if (RARELY(place) && (block || !size || !attach_block(old, place)))
		end_block(place);
	return count_block(block, size);
}

EXPORTED void *realloc(void *old, size_t size)
{
	if (LACKS(realloc))
		return NULL;
	uint32_t place = detach_if_sampled(old);
	begin_allocation();
	return count_resizing(old, place, next.realloc(old, size), size);
}

EXPORTED void *reallocarray(void *old, size_t count, size_t each)
{
	if (LACKS(reallocarray))
		return NULL;
	uint32_t place = detach_if_sampled(old);
	size_t size;
	if (__builtin_mul_overflow(count, each, &size))
		size = SIZE_MAX;
	begin_allocation();
	return count_resizing(old, place, next.reallocarray(old, count, each), size);
}

/* Those of C23, for which free() may always stand in. */
EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size)
{
	(void)size;
	free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment;
	(void)size;
	free(block);
}
