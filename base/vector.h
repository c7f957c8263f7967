/* The typed vector. All zeros is an empty one. Growing moves the items. */
#pragma once

#include "base/alloc.h"

#include <string.h>

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

/* AUTO_VECTOR VECTOR(int) numbers = { 0 }; */
#define AUTO_VECTOR AUTO_FREE

typedef VECTOR(const char *) string_vector;
typedef VECTOR(uint8_t) byte_vector;
typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
	__attribute__((returns_nonnull));

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

/* Makes room for `total` items. Afterwards `items` is never NULL. */
#define vector_reserve(vector, total)                                                              \
	({                                                                                         \
		size_t reserved_ = (total);                                                        \
		if (reserved_ > (vector)->capacity || !(vector)->items)                            \
			(vector)->items = vector_grow((vector)->items, &(vector)->capacity,        \
						      reserved_, vector_item_size(vector));        \
	})

/* Adds `more` items that are not initialised, and returns the first. */
#define vector_extend(vector, more)                                                                \
	({                                                                                         \
		size_t more_ = (more);                                                             \
		vector_reserve(vector, (vector)->count + more_);                                   \
		(vector)->count += more_;                                                          \
		(vector)->items + ((vector)->count - more_);                                       \
	})

#define vector_push(vector, ...)                                                                   \
	({                                                                                         \
		__typeof__(*(vector)->items) pushed_ = (__VA_ARGS__);                              \
		*vector_extend(vector, 1) = pushed_;                                               \
	})

#define vector_append(vector, source, length)                                                      \
	({                                                                                         \
		size_t appended_ = (length);                                                       \
		if (appended_)                                                                     \
			memcpy(vector_extend(vector, appended_), source,                           \
			       appended_ *vector_item_size(vector));                               \
	})

/* New items are zero. */
#define vector_resize(vector, total)                                                               \
	({                                                                                         \
		size_t resized_ = (total);                                                         \
		vector_reserve(vector, resized_);                                                  \
		if (resized_ > (vector)->count)                                                    \
			memset((vector)->items + (vector)->count, 0,                               \
			       (resized_ - (vector)->count) * vector_item_size(vector));           \
		(vector)->count = resized_;                                                        \
	})

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                               \
	({                                                                                         \
		if ((vector)->count > 1)                                                           \
			qsort((vector)->items, (vector)->count, vector_item_size(vector),          \
			      compare);                                                            \
	})

#define vector_deinit(vector)                                                                      \
	({                                                                                         \
		free((vector)->items);                                                             \
		(vector)->items = NULL;                                                            \
		(vector)->count = (vector)->capacity = 0;                                          \
	})

/* `item` points at each item in turn. */
#define vector_for_each(item, vector)                                                              \
	for (__typeof__(*(vector)->items) *(item) = (vector)->items;                               \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)
