#include "base/vector.h"

#include "base/arithmetic.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 4;
	grown = MAX(needed, grown);
	items = xreallocarray(items, grown, item_size);
	*capacity = grown;
	return items;
}
