/*
 * Reads untrusted little-endian bytes within bounds. The first read that does not fit marks the
 * cursor failed, and later reads give zeros, so a decoder checks once, with cursor_check().
 */
#pragma once

#include "base/error.h"

#include <endian.h>
#include <string.h>

struct cursor {
	const uint8_t *start, *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes || size ? bytes : (const void *)"";
	return (struct cursor){ start, start, start + size, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* For a decoder that has read a value which cannot be right. */
static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->end = cursor->at;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

/* The same for `count` items, where the product may overflow. */
static inline const uint8_t *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;
	return cursor_bytes(cursor,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline uint64_t load_u64(const uint8_t *bytes)
{
	uint64_t value;
	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;
	const uint8_t *bytes = cursor_bytes(cursor, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

#define cursor_u8(cursor) ((uint8_t)cursor_unsigned(cursor, 1))
#define cursor_u16(cursor) ((uint16_t)cursor_unsigned(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_unsigned(cursor, 4))
#define cursor_u64(cursor) cursor_unsigned(cursor, 8)

/* Unsigned LEB128. */
uint64_t cursor_varint(struct cursor *cursor);
/* The same, failing above `limit`. */
uint64_t cursor_varint_up_to(struct cursor *cursor, uint64_t limit);
/* NUL-terminated text, in place; "" on failure. */
const char *cursor_string(struct cursor *cursor);
/* The next `size` bytes as a cursor of their own, whose offsets count from the same start. */
struct cursor cursor_slice(struct cursor *cursor, uint64_t size);

/* "malformed WHAT at offset N", if the cursor has failed. */
struct error *cursor_check(const struct cursor *cursor, const char *what) MUST_USE;
