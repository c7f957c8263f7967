#include "query/perfdata/file.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "query/perfdata/metadata.h"

#include <errno.h>
#include <sys/stat.h>

enum {
	PIPE_HEADER_BYTES = 16,
	OLDEST_HEADER_BYTES = 72, /* it has no features */
	HEADER_BYTES = 104,
	SECTION_ENTRY_BYTES = 16,
	SECTION_BYTES_MAX = 32 << 20,
};

bool is_perf_magic(const uint8_t *bytes)
{
	return !memcmp(bytes, PERF_DATA_MAGIC, PERF_MAGIC_BYTES) ||
	       !memcmp(bytes, "PERFFILE", PERF_MAGIC_BYTES) ||
	       !memcmp(bytes, PERF_DATA_MAGIC_SWAPPED, PERF_MAGIC_BYTES) ||
	       !memcmp(bytes, "ELIFFREP", PERF_MAGIC_BYTES);
}

/* The file while its header is read. */
struct container {
	struct perf_file *file;
	uint64_t size;
};

static struct perf_section read_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);
	return (struct perf_section){ offset, cursor_u64(cursor) };
}

static bool lies_within(const struct container *container, struct perf_section section)
{
	return section.offset <= container->size &&
	       section.size <= container->size - section.offset;
}

/* The cursor has failed if the section is not there, or too large. */
static struct cursor load(const struct container *container, struct perf_section section,
			  byte_vector *bytes)
{
	bool found = lies_within(container, section) && section.size <= SECTION_BYTES_MAX;
	vector_reserve(bytes, found ? section.size : 0);
	found = found &&
		read_all_at(container->file->fd, bytes->items, section.size, section.offset);
	struct cursor cursor = cursor_over(bytes->items, found ? section.size : 0);
	if (!found)
		cursor_fail(&cursor);
	return cursor;
}

static struct error *unreadable(const char *part)
{
	return error_failure("this perf.data file is damaged or cut short in its %s; copy or "
			     "record it again",
			     part);
}

static struct error *read_events(const struct container *container, struct perf_section section,
				 uint64_t entry_bytes)
{
	AUTO_VECTOR byte_vector table_bytes = { 0 }, id_bytes = { 0 };
	struct cursor table = load(container, section, &table_bytes);
	if (table.failed || entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_ENTRY_BYTES ||
	    section.size % entry_bytes)
		return unreadable("list of events");
	uint64_t all_id_bytes = 0;
	while (cursor_left(&table)) {
		struct cursor attributes = cursor_slice(&table, entry_bytes - SECTION_ENTRY_BYTES);
		struct cursor ids = load(container, read_section(&table), &id_bytes);
		all_id_bytes += cursor_left(&ids);
		if (ids.failed || all_id_bytes > container->size)
			return unreadable("list of events");
		TRY(perf_add_event(container->file, attributes, ids));
	}
	return NULL;
}

/* A table after the records has an entry for each bit that is set. */
static void read_features(const struct container *container, uint64_t present)
{
	struct perf_file *file = container->file;
	AUTO_VECTOR byte_vector table_bytes = { 0 }, bytes = { 0 };
	struct perf_section place = { file->data.offset + file->data.size,
				      (uint64_t)__builtin_popcountll(present) *
					      SECTION_ENTRY_BYTES };
	struct cursor table = load(container, place, &table_bytes);
	file->bad_description |= table.failed;
	for (; present && !table.failed; present &= present - 1) {
		uint64_t feature = (uint64_t)__builtin_ctzll(present);
		struct perf_section section = read_section(&table);
		if (!perf_feature_is_used(feature))
			continue;
		struct cursor body = load(container, section, &bytes);
		file->bad_description |= body.failed;
		perf_read_feature(file, feature, body);
	}
}

static struct error *read_file_header(const struct container *container, struct cursor header)
{
	struct perf_file *file = container->file;
	uint64_t entry_bytes = cursor_u64(&header);
	struct perf_section events = read_section(&header);
	file->data = read_section(&header);
	read_section(&header); /* names of events, which perf no longer writes */
	if (header.failed || file->data.offset > container->size)
		return unreadable("header");
	TRY(read_events(container, events, entry_bytes));
	/* perf fills in the size last. */
	file->unfinished = !file->data.size || !lies_within(container, file->data);
	if (file->unfinished)
		file->data.size = container->size - file->data.offset;
	else
		read_features(container, cursor_u64(&header));
	return NULL;
}

static struct error *read_header(const struct container *container)
{
	AUTO_VECTOR byte_vector bytes = { 0 };
	struct cursor header = load(
		container, (struct perf_section){ 0, MIN(container->size, HEADER_BYTES) }, &bytes);
	cursor_bytes(&header, PERF_MAGIC_BYTES);
	uint64_t size = cursor_u64(&header);
	if (size && __builtin_bswap64(size) <= HEADER_BYTES)
		return error_failure("this perf.data file is from a big-endian machine, and those "
				     "are not decoded; read it with 'perf report'");
	container->file->piped = size == PIPE_HEADER_BYTES;
	if (container->file->piped) {
		container->file->data = (struct perf_section){ size, container->size - size };
		return NULL;
	}
	if (size < OLDEST_HEADER_BYTES)
		return unreadable("header");
	return read_file_header(container,
				cursor_slice(&header, MIN(size, HEADER_BYTES) - PIPE_HEADER_BYTES));
}

/* In a file, perf's own records about it come first. A pipe may have build ids anywhere. */
static struct error *read_own_records(const struct container *container)
{
	struct perf_file *file = container->file;
	AUTO_VECTOR byte_vector bytes = { 0 };
	AUTO_DESTROY(perf_stream) *stream = perf_stream_create(file->fd, file->data, false);
	for (struct perf_record record;;) {
		TRY(perf_stream_next(stream, &record));
		if (!record.bytes || (!file->piped && (record.type == PERF_RECORD_SAMPLE ||
						       record.type == PERF_OWN_ROUND)))
			return NULL;
		if (record.type == PERF_OWN_TRACING_DATA)
			perf_read_tracing_data(file, load(container, record.payload, &bytes));
		TRY(perf_read_own_record(file, &record));
	}
}

struct error *perf_file_create(int fd, struct perf_file **result)
{
	AUTO_CLOSE int taken = fd;
	AUTO_DESTROY(perf_file) *file = xcalloc(1, sizeof(*file));
	file->fd = take_fd(&taken);
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_from_errno(errno, "cannot read");
	file->modified_unix_ns = timespec_to_ns(status.st_mtim);
	vector_push(&file->sources, (struct perf_source){ .cpu = UNKNOWN_ID });
	const struct container container = { file, (uint64_t)status.st_size };
	TRY(read_header(&container));
	TRY(read_own_records(&container));
	if (!file->events.count)
		return unreadable("list of events");
	vector_push(&file->parts, (struct perf_part){ file->fd, file->data });
	if (file->listed_names.count == file->events.count)
		for (size_t i = 0; i < file->events.count; i++)
			file->events.items[i].name =
				file->events.items[i].name ?: file->listed_names.items[i];
	*result = TAKE(file);
	return NULL;
}

void perf_file_destroy(struct perf_file *file)
{
	if (!file)
		return;
	close_indirect(&file->fd);
	for (size_t i = 1; i < file->parts.count; i++)
		close_indirect(&file->parts.items[i].fd);
	vector_deinit(&file->parts);
	vector_deinit(&file->events);
	vector_deinit(&file->sources);
	map_deinit(&file->source_by_id);
	vector_deinit(&file->listed_names);
	string_table_deinit(&file->built_paths);
	vector_deinit(&file->build_ids);
	vector_deinit(&file->arguments);
	vector_deinit(&file->formats);
	map_deinit(&file->format_by_id);
	arena_deinit(&file->arena);
	free(file);
}

const struct perf_build_id *perf_file_build_id(struct perf_file *file, const char *path)
{
	uint32_t number = string_table_add(&file->built_paths, path);
	return number < file->build_ids.count ? &file->build_ids.items[number] : NULL;
}
