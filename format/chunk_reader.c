#include "format/chunk_reader.h"

#include "base/files.h"

#include <errno.h>
#include <zstd.h>

void chunk_reader_init(struct chunk_reader *reader, int fd)
{
	*reader = (struct chunk_reader){ .fd = fd, .decompressor = ZSTD_createDCtx() };
	if (!reader->decompressor)
		out_of_memory();
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
	ZSTD_freeDCtx(reader->decompressor);
	vector_deinit(&reader->stored);
	vector_deinit(&reader->raw);
}

struct error *chunk_reader_load(struct chunk_reader *reader, const struct chunk *chunk,
				struct cursor *payload)
{
	size_t size = CHUNK_HEADER_BYTES + (size_t)chunk->stored_size;
	vector_reserve(&reader->stored, size);
	if (!read_all_at(reader->fd, reader->stored.items, size, chunk->offset))
		return error_from_errno(errno, "it can no longer be read");
	if (!chunk_payload_is_intact(chunk, reader->stored.items))
		return error_failure("it changed while it was being read");

	vector_reserve(&reader->raw, chunk->raw_size);
	size_t got =
		ZSTD_decompressDCtx(reader->decompressor, reader->raw.items, chunk->raw_size,
				    reader->stored.items + CHUNK_HEADER_BYTES, chunk->stored_size);
	if (got != chunk->raw_size)
		return error_failure("it cannot be decompressed: %s",
				     ZSTD_isError(got) ? ZSTD_getErrorName(got) : "wrong size");
	*payload = cursor_over(reader->raw.items, got);
	return NULL;
}
