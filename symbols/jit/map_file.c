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

static void close_dump(struct jit_file *file)
{
	if (file->dump_path)
		close_indirect(&file->dump_fd);
	free(TAKE(file->dump_path));
	free(TAKE(file->dump_refusal));
	jit_dump_deinit(&file->dump);
}

void jit_file_deinit(struct jit_file *file)
{
	jit_writer_deinit(&file->writer);
	jit_lines_deinit(&file->lines);
	vector_deinit(&file->shares);
	close_dump(file);
	free(file->refusal);
}

struct jit_file *jit_file_share(struct jit_file *file)
{
	if (file)
		file->owners++;
	return file;
}

void jit_file_release(struct jit_file *file)
{
	while (file && !--file->owners) {
		AUTO_FREE struct jit_file *unowned = file;
		file = file->heritage.file;
		jit_file_deinit(unowned);
	}
}

/* By the clock of the samples; 0 for a process of the past, whose clock is not known. */
static uint64_t time_written(const struct jit_file *file, uint64_t modified_unix_ns)
{
	uint64_t age_ns = subtract_or_zero(clock_ns(CLOCK_REALTIME), modified_unix_ns);
	return file->read_ns ? subtract_or_zero(monotonic_ns(), age_ns) : 0;
}

static uint32_t add_doubt(struct jit_file *file, struct time_span span)
{
	return jit_lines_add_doubt(&file->lines,
				   file->read_ns ? span : (struct time_span){ 0, UINT64_MAX });
}

/* The last of the new lines is as old as the file. The others are spread since the last look. */
static void date_appended(struct jit_file *file, size_t first, uint64_t modified_unix_ns)
{
	size_t count = file->lines.all.count - first;
	if (!count)
		return;
	uint64_t to_ns = time_written(file, modified_unix_ns), from_ns = MIN(file->read_ns, to_ns);
	uint32_t doubt = add_doubt(file, (struct time_span){ from_ns, to_ns });
	for (size_t i = 1; i <= count; i++)
		jit_lines_date(&file->lines, (uint32_t)(first + i),
			       from_ns + proportion(to_ns - from_ns, i, count),
			       i < count || !file->read_ns ? doubt : 0);
}

/* A map that is written whole tells of the time since the one before it. */
static void date_rewritten(struct jit_file *file, size_t first, struct time_span written)
{
	uint32_t doubt = add_doubt(file, written);
	for (size_t i = first; i < file->lines.all.count; i++)
		jit_lines_date(&file->lines, (uint32_t)i + 1, written.from_ns, doubt);
}

static void read_dump(struct jit_file *file)
{
	struct stat status;
	if (!file->dump_path || fstat(file->dump_fd, &status) < 0)
		return;
	size_t first = file->lines.all.count;
	jit_dump_read(&file->dump, file->dump_fd, (uint64_t)status.st_size, &file->lines);
	if (file->dump.has_own_clock)
		date_appended(file, first, timespec_to_ns(status.st_mtim));
	jit_shares_publish(&file->shares, &file->lines, first);
}

void jit_file_add_dump(struct jit_file *file, const struct mapping *mapping)
{
	read_dump(file);
	close_dump(file);
	file->dump = (struct jit_dump){ 0 };
	file->is_read = false;
	file->dump_fd = jit_writer_open_dump(&file->writer, mapping, &file->dump_refusal);
	if (file->dump_fd >= 0)
		file->dump_path = xstrdup(mapping->path);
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
		is_good &= jit_lines_add(&file->lines, part, file->version);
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
		/* A JVM ends every line, and may be writing even at the last read. */
		if (!used && size < LINE_BYTES_MAX &&
		    (!file->closed || file->writer.runtime == RUNTIME_JVM))
			return;
		if (!used && !in_long_line)
			add_line(file, buffer, size);
		in_long_line = !used;
		file->offset += used ?: size;
	}
}

static void read_map(struct jit_file *file)
{
	struct stat status;
	free(TAKE(file->refusal));
	AUTO_CLOSE int fd = jit_writer_open_map(&file->writer, &status, &file->refusal);
	if (fd < 0)
		return;
	uint64_t size = (uint64_t)status.st_size, modified_ns = timespec_to_ns(status.st_mtim);
	bool touched = modified_ns != file->modified_ns;
	size_t first = file->lines.all.count;
	/* The JVM writes its whole map each time that it is asked. */
	bool is_new_version = status.st_ino != file->inode || size < file->size ||
			      (size == file->size && touched) ||
			      checksum_before(fd, file->offset) != file->tail_checksum;
	if (is_new_version) {
		file->offset = file->line_count = file->first_bad_line = 0;
		file->version++;
		file->last_version_ns = file->inode ? time_written(file, file->modified_ns) : 0;
	}
	file->inode = status.st_ino;
	file->size = size;
	file->modified_ns = modified_ns;
	bool is_from_start = !file->offset;
	read_lines(file, fd);
	file->tail_checksum = checksum_before(fd, file->offset);
	if (first == file->lines.all.count)
		return;
	if (file->last_version_ns && (file->writer.runtime == RUNTIME_JVM || is_from_start))
		date_rewritten(file, first,
			       (struct time_span){ file->last_version_ns,
						   time_written(file, modified_ns) });
	else
		date_appended(file, first, modified_ns);
	jit_shares_publish(&file->shares, &file->lines, first);
}

static void read_changes(struct jit_file *file)
{
	uint64_t now_ns = monotonic_ns();
	read_map(file);
	read_dump(file);
	file->read_ns = file->read_ns ? now_ns : 0;
	file->is_read = true;
}

void jit_file_read(struct jit_file *file)
{
	if (!file->closed)
		read_changes(file);
}

void jit_file_catch_up(struct jit_file *file, uint64_t time_ns)
{
	if (file->read_ns ? file->read_ns <= time_ns : !file->is_read)
		jit_file_read(file);
}

void jit_file_close(struct jit_file *file)
{
	if (file->closed)
		return;
	file->closed = true;
	read_changes(file);
}

/* The latest that is dated by then or, failing that, the first that may have been there. */
static const struct jit_line *choose(const struct jit_lines *lines, const u32_vector *numbers,
				     uint64_t time_ns)
{
	const struct jit_line *possible = NULL;
	vector_for_each(number, numbers) {
		const struct jit_line *line = jit_lines_get(lines, *number);
		if (line->since_ns <= time_ns)
			return line;
		if (line->doubt && lines->doubts.items[line->doubt - 1].from_ns <= time_ns)
			possible = line;
	}
	return possible;
}

const struct jit_line *jit_file_find_inherited(const struct jit_file *file, uint64_t address)
{
	AUTO_VECTOR u32_vector numbers = { 0 };
	for (struct jit_heritage from = file->heritage; from.file; from = from.file->heritage) {
		jit_file_catch_up(from.file, subtract_or_zero(from.fork_ns, 1));
		jit_lines_find_around(&from.file->lines, address,
				      (struct time_span){ from.fork_ns, from.fork_ns }, &numbers);
		const struct jit_line *line = choose(&from.file->lines, &numbers, from.fork_ns);
		if (line)
			return line;
	}
	return NULL;
}

struct jit_share jit_file_find_around(struct jit_file *file, uint64_t address,
				      struct time_span span, u32_vector *numbers)
{
	const struct jit_share *share = jit_shares_find(&file->shares, address);
	if (share)
		jit_lines_find_around(share->lines, address - share->bias, span, numbers);
	if (share && numbers->count)
		return *share;
	jit_lines_find_around(&file->lines, address, span, numbers);
	return (struct jit_share){ &file->lines };
}

bool jit_file_find(struct jit_file *file, uint64_t address, uint64_t time_ns,
		   struct jit_line *found)
{
	jit_file_catch_up(file, time_ns);
	AUTO_VECTOR u32_vector numbers = { 0 };
	struct jit_share view = jit_file_find_around(
		file, address, (struct time_span){ time_ns, time_ns }, &numbers);
	const struct jit_line *own = choose(view.lines, &numbers, time_ns);
	const struct jit_line *line = own ?: jit_file_find_inherited(file, address);
	if (!line)
		return false;
	*found = *line;
	found->start += own ? view.bias : 0;
	return true;
}

char *jit_file_problem(const struct jit_file *file)
{
	if (file->dump_refusal)
		return xstrdup(file->dump_refusal);
	if (file->dump_path && file->dump.problem)
		return xasprintf("not all of the JIT dump %s was read: %s", file->dump_path,
				 file->dump.problem);
	if (file->dump_path)
		return xasprintf(
			"the JIT dump %s leaves that code out; a runtime may hold back the "
			"end of its dump until it exits, so record until then",
			file->dump_path);
	if (file->refusal)
		return xstrdup(file->refusal);
	if (file->first_bad_line)
		return xasprintf("line %" PRIu64 " of the JIT map /tmp/perf-%d.map is not 'START "
				 "SIZE NAME', with both numbers in hexadecimal",
				 file->first_bad_line, file->writer.inner_pid);
	if (file->writer.runtime == RUNTIME_JVM && file->writer.made_map && !file->size)
		return xstrdup("the JVM wrote no JIT map: it was killed, or is older than Java 16");
	if (file->writer.runtime == RUNTIME_NODE && file->writer.made_map)
		return xstrdup("node lists no regular expressions under --runtimes; to name them, "
			       "also give it --perf-basic-prof");
	return xasprintf("the JIT map /tmp/perf-%d.map leaves that code out; it may have been "
			 "freed before the map was written, or compiled after",
			 file->writer.inner_pid);
}
