/*
 * Numbers as printf would write them in the C locale, many times faster. Each function writes at
 * `at`, may overwrite up to DIGITS_ROOM bytes there, and returns the end. None adds a NUL.
 */
#pragma once

#include "base/arithmetic.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum {
	DIGITS_ROOM = 32,
};

extern const uint64_t powers_of_ten[20];

/* One digit, 0 to 9, in each byte, the leading one in the lowest. `value` is below 10^8. */
static inline uint64_t spread_decimal(uint32_t value)
{
	/* Each step divides all lanes at once, by multiplying with a reciprocal. */
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = high | (fours - high * 100) << 16;
	high = (twos * 103 >> 10) & 0x000f000f000f000f;
	return high | (twos - high * 10) << 8;
}

/* The last `count`, from 1 to 8, of the digits that are spread over the bytes. */
static inline char *put_spread(char *at, uint64_t digits, unsigned count)
{
	uint64_t text = htole64((digits + 0x3030303030303030) >> (64 - 8 * count));
	memcpy(at, &text, sizeof(text));
	return at + count;
}

static inline unsigned decimal_length(uint64_t value)
{
	/* 1233 / 4096 is just under log10(2). */
	unsigned at_least = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
	return at_least + ((value | 1) >= powers_of_ten[at_least]);
}

static inline unsigned hex_length(uint64_t value)
{
	return (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
}

/* Exactly `count` digits, at most 24, with leading zeros. They must be enough for `value`. */
static inline char *put_digits(char *at, uint64_t value, unsigned count)
{
	const uint64_t eight = 100000000;
	if (count <= 8)
		return put_spread(at, spread_decimal((uint32_t)value), count);
	uint64_t high = value / eight;
	if (count > 16) {
		at = put_spread(at, spread_decimal((uint32_t)(high / eight)), count - 16);
		high %= eight;
		count = 16;
	}
	at = put_spread(at, spread_decimal((uint32_t)high), count - 8);
	return put_spread(at, spread_decimal((uint32_t)(value % eight)), 8);
}

static inline char *put_decimal(char *at, uint64_t value)
{
	if (value >= 10)
		return put_digits(at, value, decimal_length(value));
	*at = (char)('0' + value);
	return at + 1;
}

/* Spaces, so that `length` more characters end a field of `width`. It needs that much more room. */
static inline char *put_padding(char *at, size_t length, size_t width)
{
	char *end = at + subtract_or_zero(width, length);
	/* Pieces of a fixed size need no call. */
	memset(at, ' ', 16);
	while ((at += 16) < end)
		memset(at, ' ', 16);
	return end;
}

static inline char *put_padded(char *at, uint64_t value, size_t width)
{
	if (value < 10)
		return put_decimal(put_padding(at, 1, width), value);
	unsigned length = decimal_length(value);
	return put_digits(put_padding(at, length, width), value, length);
}

char *put_hex(char *at, uint64_t value); /* %x */
/* %.*f, with at most 8 decimals. A value that would not fit is cut. */
char *put_fixed(char *at, double value, unsigned decimals);
/* %.*g, with 1 to 15 digits. */
char *put_significant(char *at, double value, unsigned digits);
