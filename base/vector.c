#include "base/vector.h"

#include "base/arithmetic.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 4;
	*capacity = MAX(needed, grown);
	return xreallocarray(items, *capacity, item_size);
}
