#include "base/output.h"

#include "base/arithmetic.h"
#include "base/files.h"

#include <errno.h>

enum {
	FILE_BUFFER_BYTES = 64 * 1024,
};

void output_init(struct output *output, int fd, const char *name)
{
	*output = (struct output){ .fd = fd, .name = name };
	vector_reserve(&output->buffer, fd == OUTPUT_TO_MEMORY ? 64 : FILE_BUFFER_BYTES);
}

void output_deinit(struct output *output)
{
	vector_deinit(&output->buffer);
}

static void drain(struct output *output)
{
	if (output->fd == OUTPUT_TO_MEMORY)
		return;
	if (!output->os_error && !write_all(output->fd, output->buffer.items, output->buffer.count))
		output->os_error = errno;
	output->buffer.count = 0;
}

struct error *output_flush(struct output *output)
{
	drain(output);
	if (!output->os_error)
		return NULL;
	return error_from_errno(output->os_error, "cannot write to %s", output->name);
}

void output_make_room(struct output *output, size_t size)
{
	drain(output);
	vector_reserve(&output->buffer, output->buffer.count + size);
}

static size_t decimal_digits(uint64_t value)
{
	size_t digits = 1;
	for (; value >= 10000; value /= 10000)
		digits += 4;
	return digits + (value >= 10) + (value >= 100) + (value >= 1000);
}

void output_padded(struct output *output, uint64_t value, size_t width, char fill)
{
	size_t digits = decimal_digits(value);
	width = MAX(width, digits);
	char *start = output_claim(output, width), *at = start + width;
	if (width > digits)
		memset(start, fill, width - digits);
	for (; value >= 100; value /= 100) {
		unsigned pair = (unsigned)(value % 100);
		*--at = (char)('0' + pair % 10);
		*--at = (char)('0' + pair / 10);
	}
	*--at = (char)('0' + value % 10);
	if (value >= 10)
		*--at = (char)('0' + value / 10);
}

void output_hex(struct output *output, uint64_t value)
{
	size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
	char *start = output_claim(output, 2 + digits);
	start[0] = '0';
	start[1] = 'x';
	for (char *at = start + 2 + digits; at > start + 2; value >>= 4)
		*--at = "0123456789abcdef"[value & 15];
}

void output_hex_column(struct output *output, uint64_t value)
{
	char *at = (char *)memset(output_claim(output, 16), ' ', 16) + 16;
	do
		*--at = "0123456789abcdef"[value & 15];
	while (value >>= 4);
}

void output_printf(struct output *output, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	output_string(output, text);
}

const char *output_text(struct output *output)
{
	output_char(output, '\0');
	output->buffer.count--;
	return output->buffer.items;
}
