/* Appends what base/cursor.h reads. */
#pragma once

#include "base/vector.h"

/* Little-endian, in `size` bytes. */
static inline void encode_unsigned(byte_vector *bytes, uint64_t value, size_t size)
{
	uint8_t *at = vector_extend(bytes, size);
	for (size_t i = 0; i < size; i++)
		at[i] = (uint8_t)(value >> 8 * i);
}

static inline void encode_varint(byte_vector *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vector_push(bytes, (uint8_t)(value | 0x80));
	vector_push(bytes, (uint8_t)value);
}

static inline void encode_string(byte_vector *bytes, const char *text)
{
	vector_append(bytes, text, strlen(text) + 1);
}
