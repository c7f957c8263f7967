#include "base/output.h"

#include "base/files.h"

#include <errno.h>

enum {
	FILE_BUFFER_BYTES = 64 * 1024,
};

void output_init(struct output *output, int fd, const char *name)
{
	*output = (struct output){ .fd = fd, .name = name };
	output->on_terminal = fd != OUTPUT_TO_MEMORY && isatty(fd);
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
	if (output->before_writing && output->buffer.count) {
		output->before_writing(output);
		output->before_writing = NULL;
	}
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

bool output_send(struct output *output)
{
	error_destroy(output_flush(output));
	return !output->os_error;
}

void output_make_room(struct output *output, size_t size)
{
	drain(output);
	vector_reserve(&output->buffer, output->buffer.count + size);
}

void output_hex(struct output *output, uint64_t value)
{
	output_string(output, "0x");
	output_keep(output, put_hex(output_room(output, DIGITS_ROOM), value));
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
