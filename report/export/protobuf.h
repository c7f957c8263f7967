/* The two kinds of field of Protocol Buffers that pprof needs. */
#pragma once

#include "base/encode.h"

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
	WIRE_BITS = 3,
};

/* Zero is the default, and is left out. */
static inline void put_number(byte_vector *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	encode_varint(message, field << WIRE_BITS | WIRE_VARINT);
	encode_varint(message, value);
}

static inline void put_bytes(byte_vector *message, unsigned field, const void *bytes, size_t size)
{
	encode_varint(message, field << WIRE_BITS | WIRE_BYTES);
	encode_varint(message, size);
	vector_append(message, bytes, size);
}

/* An inner message, or packed numbers. `part` is emptied for the next. */
static inline void put_part(byte_vector *message, unsigned field, byte_vector *part)
{
	put_bytes(message, field, part->items, part->count);
	part->count = 0;
}
