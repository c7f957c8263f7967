#include "symbols/jit/map_file.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"

#include <inttypes.h>
#include <zlib.h>

enum {
	LINE_BYTES_MAX = 1 << 16,
	TAIL_BYTES = 256,
};

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

void jit_file_deinit(struct jit_file *file)
{
	jit_writer_deinit(&file->writer);
	jit_lines_deinit(&file->lines);
	free(file->refusal);
}

static uint32_t checksum_before(int fd, uint64_t offset)
{
	uint8_t bytes[TAIL_BYTES];
	uint32_t size = (uint32_t)MIN(offset, sizeof(bytes));
	return read_all_at(fd, bytes, size, offset - size) ? (uint32_t)crc32(0, bytes, size) : 0;
}

static void add_line(struct jit_file *file, char *text, size_t length)
{
	text[length] = '\0';
	bool is_text = length < LINE_BYTES_MAX && strlen(text) == length;
	if (!file->line_count++ && starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	bool is_good = is_text;
	for (char *part; is_text && (part = strsep(&text, "\r"));)
		is_good &= jit_lines_add(&file->lines, part);
	if (!is_good && !file->first_bad_line)
		file->first_bad_line = file->line_count;
}

static void read_lines(struct jit_file *file, int fd)
{
	AUTO_FREE char *buffer = xmalloc(LINE_BYTES_MAX + 1);
	for (bool in_long_line = false; file->offset < file->size;) {
		size_t size = MIN(file->size - file->offset, (uint64_t)LINE_BYTES_MAX), used = 0;
		if (!read_all_at(fd, buffer, size, file->offset))
			return;
		for (char *end; (end = memchr(buffer + used, '\n', size - used));) {
			if (!in_long_line)
				add_line(file, buffer + used, (size_t)(end - buffer) - used);
			in_long_line = false;
			used = (size_t)(end - buffer) + 1;
		}
		if (!used && size < LINE_BYTES_MAX && !file->closed)
			return;
		if (!used && !in_long_line)
			add_line(file, buffer, size);
		in_long_line = !used;
		file->offset += used ?: size;
	}
}

static void read_changes(struct jit_file *file)
{
	struct stat status;
	free(TAKE(file->refusal));
	AUTO_CLOSE int fd = jit_writer_open_map(&file->writer, &status, &file->refusal);
	if (fd < 0)
		return;
	uint64_t size = (uint64_t)status.st_size, modified_ns = timespec_to_ns(status.st_mtim);
	bool touched = modified_ns != file->modified_ns;
	/* The JVM writes its whole map each time that it is asked. */
	if (status.st_ino != file->inode || size < file->size || (size == file->size && touched) ||
	    checksum_before(fd, file->offset) != file->tail_checksum) {
		file->offset = file->line_count = file->first_bad_line = 0;
		file->stale_lines = file->lines.all.count;
	}
	file->inode = status.st_ino;
	file->size = size;
	file->modified_ns = modified_ns;
	read_lines(file, fd);
	file->tail_checksum = checksum_before(fd, file->offset);
}

void jit_file_read(struct jit_file *file)
{
	if (!file->closed)
		read_changes(file);
}

void jit_file_close(struct jit_file *file)
{
	if (file->closed)
		return;
	file->closed = true;
	read_changes(file);
}

char *jit_file_problem(const struct jit_file *file)
{
	if (file->refusal)
		return xstrdup(file->refusal);
	if (file->first_bad_line)
		return xasprintf("line %" PRIu64 " of the JIT map /tmp/perf-%d.map is not 'START "
				 "SIZE NAME', with both numbers in hexadecimal",
				 file->first_bad_line, file->writer.inner_pid);
	return xasprintf("the JIT map /tmp/perf-%d.map leaves that code out; it may have been "
			 "freed before the map was written, or compiled after",
			 file->writer.inner_pid);
}
