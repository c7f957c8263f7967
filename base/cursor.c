#include "base/cursor.h"

uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		if (shift == 63 && byte > 1)
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return cursor->failed ? 0 : value;
	}
	cursor_fail(cursor);
	return 0;
}

uint64_t cursor_varint_up_to(struct cursor *cursor, uint64_t limit)
{
	uint64_t value = cursor_varint(cursor);
	if (value <= limit)
		return value;
	cursor_fail(cursor);
	return 0;
}

const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->at, cursor_left(cursor));
	const uint8_t *text = cursor_bytes(cursor, length + 1);
	return text ? (const char *)text : "";
}

struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	const uint8_t *from = cursor->at;
	cursor_bytes(cursor, size);
	return (struct cursor){ cursor->start, from, cursor->at, cursor->failed };
}

struct error *cursor_check(const struct cursor *cursor, const char *what)
{
	if (!cursor->failed)
		return NULL;
	return error_failure("malformed %s at offset %td", what, cursor->at - cursor->start);
}
