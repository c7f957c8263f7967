/*
 * Buffered output to a descriptor or to memory. The first failed write is remembered and later
 * output is dropped, so a printer checks once, with output_flush(). Nothing depends on the locale.
 */
#pragma once

#include "base/digits.h"
#include "base/error.h"
#include "base/vector.h"

enum {
	OUTPUT_TO_MEMORY = -1, /* as `fd`: the buffer grows and is never written */
};

struct output {
	VECTOR(char) buffer;
	int fd; /* not owned */
	const char *name; /* for messages */
	int os_error;
	bool on_terminal; /* where even CSV must not carry control characters */
	/* May be NULL. It is called once, before the first write, and may change `fd`. */
	void (*before_writing)(struct output *output);
};

void output_init(struct output *output, int fd, const char *name);
void output_deinit(struct output *output);

struct error *output_flush(struct output *output) MUST_USE;
/* The same for a reader that waits. False if it failed, which output_flush() will report. */
bool output_send(struct output *output);
void output_make_room(struct output *output, size_t size);

/* Where to write up to `size` bytes. output_keep() then says where they end. */
static inline char *output_room(struct output *output, size_t size)
{
	if (output->buffer.capacity - output->buffer.count < size)
		output_make_room(output, size);
	return output->buffer.items + output->buffer.count;
}

static inline void output_keep(struct output *output, const char *end)
{
	output->buffer.count = (size_t)(end - output->buffer.items);
}

/* `size` bytes for the caller to fill. */
static inline char *output_claim(struct output *output, size_t size)
{
	char *start = output_room(output, size);
	output->buffer.count += size;
	return start;
}

static inline void output_bytes(struct output *output, const void *bytes, size_t size)
{
	memcpy(output_claim(output, size), bytes, size);
}

/* As it is. A name from a workload goes through base/escape.h instead. */
static inline void output_string(struct output *output, const char *text)
{
	output_bytes(output, text, strlen(text));
}

static inline void output_char(struct output *output, char character)
{
	*output_claim(output, 1) = character;
}

static inline void output_repeat(struct output *output, char character, size_t count)
{
	memset(output_claim(output, count), character, count);
}

void output_hex(struct output *output, uint64_t value); /* 0x1f */
void output_printf(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);

static inline void output_u64(struct output *output, uint64_t value)
{
	output_keep(output, put_decimal(output_room(output, DIGITS_ROOM), value));
}

/* Right-aligned in at least `width` characters. */
static inline void output_padded(struct output *output, uint64_t value, size_t width)
{
	char *at = output_room(output, width + DIGITS_ROOM);
	output_keep(output, put_padded(at, value, width));
}

/* What an OUTPUT_TO_MEMORY holds so far, NUL-terminated. It holds until the next write. */
const char *output_text(struct output *output);
