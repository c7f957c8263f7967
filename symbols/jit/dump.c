#include "symbols/jit/dump.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/guest_names.h"
#include "symbols/jit/source_table.h"

#include <ctype.h>
#include <fnmatch.h>

enum record_type {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_SOURCE,
	RECORD_CLOSE,
	RECORD_FRAMES,
};

enum {
	MAGIC = 0x4a695444,
	HEADER_BYTES = 40,
	RECORD_HEADER_BYTES = 16,
	FLAG_OWN_CLOCK = 1,
	/* Of a longer record only so much is read, which holds all of a function but its code. */
	WINDOW_BYTES = 1 << 20,
	NAME_BYTES_MAX = 1 << 16,
	KEPT_BYTES_MAX = 1 << 28,
	ELF_HEADER_BYTES = 64,
	ALLOCATOR_LINK_BYTES = 16,
};

static const uint32_t V8_PADDING = 0xdeadbeef;

void jit_dump_deinit(struct jit_dump *dump)
{
	vector_deinit(&dump->source_record);
	vector_deinit(&dump->frame_table);
}

bool is_jit_dump(const char *path)
{
	return !fnmatch("jit-[0-9]*.dump", file_name(path), 0);
}

static void read_header(struct jit_dump *dump, int fd)
{
	uint8_t bytes[HEADER_BYTES];
	if (!read_all_at(fd, bytes, sizeof(bytes), 0))
		return;
	struct cursor header = cursor_over(bytes, sizeof(bytes));
	uint32_t magic = cursor_u32(&header), version = cursor_u32(&header);
	dump->offset = cursor_u32(&header);
	(void)cursor_u32(&header); /* the machine */
	dump->is_from_v8 = cursor_u32(&header) == V8_PADDING;
	cursor_bytes(&header, 4 + 8); /* the pid, and when it was made */
	dump->has_own_clock = cursor_u64(&header) & FLAG_OWN_CLOCK;
	if (magic != MAGIC || version > 2 || dump->offset < HEADER_BYTES)
		dump->problem = "it does not begin as a jitdump file of version 1 or 2 does";
}

struct source_entry {
	uint64_t address;
	uint32_t line;
	const char *file;
};

static bool is_plain_text(const char *text)
{
	while (*text && isascii(*text) && isprint(*text))
		text++;
	return !*text;
}

/* node 20 frees a file's name before it writes it, so the allocator's links stand at its start. */
static bool holds_freed_name(struct cursor entries, const char *path)
{
	size_t length = strlen(path), spoiled = MIN(length, (size_t)ALLOCATOR_LINK_BYTES);
	const uint8_t *bytes = cursor_bytes(&entries, length + 1);
	return length && bytes && !memcmp(bytes + spoiled, path + spoiled, length + 1 - spoiled) &&
	       (length > spoiled || !is_plain_text((const char *)bytes));
}

static bool next_entry(struct cursor *entries, const char *own_path, struct source_entry *entry)
{
	entry->address = cursor_u64(entries);
	entry->line = cursor_u32(entries);
	(void)cursor_u32(entries); /* the column */
	bool is_own = holds_freed_name(*entries, own_path);
	entry->file = is_own ? own_path : cursor_string(entries);
	cursor_bytes(entries, is_own ? strlen(own_path) + 1 : 0);
	return !entries->failed;
}

static void convert_source(struct jit_dump *dump, const struct jit_line *function,
			   byte_vector *table)
{
	struct cursor entries = cursor_over(dump->source_record.items, dump->source_record.count);
	if (cursor_u64(&entries) != function->start)
		return;
	uint64_t count = cursor_u64(&entries), start = function->start;
	/* V8 and LLVM add the ELF header that `perf inject` will put before the code. */
	struct cursor first = entries;
	uint64_t first_at = cursor_u64(&first) - start;
	dump->has_exact_addresses |= count && first_at < ELF_HEADER_BYTES;
	if (dump->is_from_v8 || (!dump->has_exact_addresses && first_at == ELF_HEADER_BYTES))
		start += ELF_HEADER_BYTES;
	const char *file = "";
	struct guest_name guest = guest_name_of(dump->is_from_v8 ? function->name : "");
	AUTO_FREE char *own_path = xstrndup(guest.path ?: "", (size_t)guest.path_length);
	for (struct source_entry entry; count-- && next_entry(&entries, own_path, &entry);) {
		if (dump->is_from_v8 && entry.file != own_path && !is_plain_text(entry.file)) {
			table->count = 0;
			return;
		}
		if (entry.address - start >= function->size)
			continue;
		bool same = !strcmp(entry.file, file) || !strcmp(entry.file, "\xff");
		source_table_add(table, entry.address - start, entry.line, same ? "" : entry.file);
		file = same ? file : entry.file;
	}
}

/* Both a load and a move begin with a pid, a tid and an address that only perf uses. */
static void skip_owner(struct cursor *body)
{
	cursor_bytes(body, 4 + 4 + 8);
}

static void load(struct jit_dump *dump, struct cursor *body, uint64_t time_ns,
		 struct jit_lines *lines)
{
	skip_owner(body);
	uint64_t start = cursor_u64(body), size = cursor_u64(body);
	cursor_u64(body); /* its number */
	const char *name = cursor_string(body);
	if (!body->failed && jit_range_is_valid(start, size) && size) {
		AUTO_FREE char *short_name = xstrndup(name, strnlen(name, NAME_BYTES_MAX));
		struct jit_line function = { start, short_name, (uint32_t)size,
					     .since_ns = time_ns };
		AUTO_VECTOR byte_vector source = { 0 };
		convert_source(dump, &function, &source);
		struct jit_tables tables = { cursor_over(source.items, source.count),
					     cursor_over(dump->frame_table.items,
							 dump->frame_table.count) };
		function.tables = source.count || dump->frame_table.count ? &tables : NULL;
		jit_lines_insert(lines, function);
	}
	dump->source_record.count = dump->frame_table.count = 0;
}

static void move(struct cursor *body, uint64_t time_ns, struct jit_lines *lines)
{
	skip_owner(body);
	uint64_t from = cursor_u64(body), to = cursor_u64(body);
	uint32_t number = body->failed ? 0 : jit_lines_find(lines, from);
	if (!number)
		return;
	struct jit_line function = *jit_lines_get(lines, number);
	if (function.start != from || !jit_range_is_valid(to, function.size))
		return;
	jit_lines_insert(lines,
			 (struct jit_line){ to, function.name, function.size, .since_ns = time_ns,
					    .tables = function.tables });
}

/* Runtimes write the .eh_frame first and its index after it, whatever the specification says. */
static void hold_frame_table(struct jit_dump *dump, struct cursor *body)
{
	uint64_t size = cursor_u64(body), index_size = cursor_u64(body);
	cursor_u64(body); /* how much of it is mapped */
	struct cursor table = cursor_slice(body, subtract_or_zero(size, index_size));
	dump->frame_table.count = 0;
	vector_append(&dump->frame_table, table.at, cursor_left(&table));
}

static void read_record(struct jit_dump *dump, struct cursor record, struct jit_lines *lines)
{
	uint32_t type = cursor_u32(&record);
	(void)cursor_u32(&record);
	uint64_t time_ns = cursor_u64(&record);
	time_ns = dump->has_own_clock ? UNDATED : time_ns;
	if (type == RECORD_LOAD) {
		load(dump, &record, time_ns, lines);
	} else if (type == RECORD_MOVE) {
		move(&record, time_ns, lines);
	} else if (type == RECORD_FRAMES) {
		hold_frame_table(dump, &record);
	} else if (type == RECORD_SOURCE) {
		dump->source_record.count = 0;
		vector_append(&dump->source_record, record.at, cursor_left(&record));
	}
	if (record.failed)
		dump->problem = "a record in it is cut short";
	if (lines->bytes > KEPT_BYTES_MAX)
		dump->problem = "its names and tables are over the limit of 256 MiB";
}

/* False if the window, which begins at the next record, holds none that is whole. */
static bool read_window(struct jit_dump *dump, struct cursor window, uint64_t file_size,
			struct jit_lines *lines)
{
	while (!dump->problem && cursor_left(&window) >= RECORD_HEADER_BYTES) {
		struct cursor header = window;
		(void)cursor_u32(&header);
		uint64_t size = cursor_u32(&header);
		if (size < RECORD_HEADER_BYTES)
			dump->problem = "a record in it is shorter than its header";
		if (dump->problem || size > file_size - dump->offset ||
		    (size > cursor_left(&window) && window.at != window.start))
			break;
		read_record(dump, cursor_slice(&window, MIN(size, cursor_left(&window))), lines);
		dump->offset += size;
	}
	return window.at != window.start;
}

void jit_dump_read(struct jit_dump *dump, int fd, uint64_t size, struct jit_lines *lines)
{
	if (!dump->offset && !dump->problem)
		read_header(dump, fd);
	for (bool more = dump->offset; more && !dump->problem && dump->offset < size;) {
		size_t length = MIN(size - dump->offset, (uint64_t)WINDOW_BYTES);
		AUTO_FREE uint8_t *window = xmalloc(length);
		more = read_all_at(fd, window, length, dump->offset) &&
		       read_window(dump, cursor_over(window, length), size, lines);
	}
}
