/* Reads and decompresses the chunks that an index found. Each thread needs its own. */
#pragma once

#include "base/cursor.h"
#include "format/chunk.h"

struct chunk_reader {
	int fd; /* not owned */
	struct ZSTD_DCtx_s *decompressor;
	byte_vector stored, raw;
};

void chunk_reader_init(struct chunk_reader *reader, int fd);
void chunk_reader_deinit(struct chunk_reader *reader);

/* `payload` holds until the next call. */
struct error *chunk_reader_load(struct chunk_reader *reader, const struct chunk *chunk,
				struct cursor *payload) MUST_USE;
