/*
 * Payloads that get sound checksums and zstd frames, and go on to every reader. The input is a byte
 * that picks the reader, then chunks: u8 type and flags, u8 event, two u64 times, u16 size,
 * payload.
 */
#include "base/arithmetic.h"
#include "format/chunk.h"
#include "tests/fuzz/target.h"

#include <zstd.h>

enum {
	TYPE_MASK = 7,
	FOLLOWS_DAMAGE = 8,
	IS_COMPRESSED = 16, /* so that the frame itself is mutated */
};

static void store_payload(struct cursor payload, bool compressed, struct chunk *chunk,
			  byte_vector *file)
{
	static ZSTD_CCtx *compressor;
	compressor = compressor ?: ZSTD_createCCtx();
	size_t size = cursor_left(&payload), room = ZSTD_compressBound(size);
	vector_reserve(file, file->count + room);
	uint8_t *stored = file->items + file->count;
	if (compressed) {
		memcpy(stored, payload.at, size);
		chunk->raw_size = (uint16_t)ZSTD_getFrameContentSize(stored, size);
	} else {
		chunk->raw_size = (uint32_t)size;
		size = ZSTD_compressCCtx(compressor, stored, room, payload.at, size, 1);
	}
	chunk->stored_size = (uint32_t)size;
	file->count += size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t reader = cursor_u8(&input);
	AUTO_VECTOR byte_vector file = { 0 };
	file_header_encode(&file);
	for (struct chunk chunk = { 0 }; cursor_left(&input); chunk.sequence++) {
		uint8_t flags = cursor_u8(&input);
		chunk.type = flags & TYPE_MASK;
		chunk.sequence += !!(flags & FOLLOWS_DAMAGE);
		chunk.event = cursor_u8(&input);
		chunk.first_ns = cursor_u64(&input);
		chunk.last_ns = cursor_u64(&input);
		size_t wanted = cursor_u16(&input), start = file.count;
		struct cursor payload = cursor_slice(&input, MIN(wanted, cursor_left(&input)));
		if (input.failed)
			break;
		vector_extend(&file, CHUNK_HEADER_BYTES);
		store_payload(payload, flags & IS_COMPRESSED, &chunk, &file);
		chunk_header_encode(&chunk, file.items + start);
	}
	AUTO_CLOSE int fd = memory_file(file.items, file.count);
	error_destroy(run_reader(reader, fd));
	return 0;
}
