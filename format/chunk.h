/* The headers of the file and of its chunks. */
#pragma once

#include "base/files.h"
#include "base/vector.h"

#define FILE_MAGIC RECORDING_MAGIC
#define CHUNK_SYNC "\xc5LS\x1a"

enum {
	FORMAT_VERSION = 1,
	FILE_HEADER_BYTES = 24,
	CHUNK_HEADER_BYTES = 44,
	CHUNK_PAYLOAD_BYTES_MAX = 64 << 20,
};

enum chunk_type {
	CHUNK_DESCRIPTION = 1,
	CHUNK_NAMES,
	CHUNK_JOURNAL,
	CHUNK_READOUTS,
	CHUNK_END,
	CHUNK_CALLS,
	CHUNK_PROGRESS, /* in a live stream: all before its time has been sent */
};

/* A type is known once it has a name. */
bool chunk_type_is_known(uint16_t type);
const char *chunk_type_name(uint16_t type);

static inline bool chunk_holds_block(uint16_t type)
{
	return type == CHUNK_READOUTS || type == CHUNK_CALLS;
}

struct chunk {
	uint64_t offset; /* of its header in the file; not stored */
	uint16_t type, event;
	uint32_t sequence, stored_size, raw_size;
	uint64_t first_ns, last_ns;
};

void file_header_encode(byte_vector *bytes);
/* `bytes` is the start of a file, FILE_HEADER_BYTES long unless the file is shorter. */
struct error *file_header_check(const uint8_t *bytes, size_t size, bool *damaged) MUST_USE;
/* Of a header that passed and is not damaged. */
bool file_header_has_unknown_flags(const uint8_t *bytes);

/* `bytes` is room for the header, with the stored payload after it. */
void chunk_header_encode(const struct chunk *chunk, uint8_t *bytes);
/* False unless the sync mark and the header's CRC hold. */
bool chunk_header_decode(const uint8_t *bytes, struct chunk *chunk);
/* `bytes` is the header and the stored payload. */
bool chunk_payload_is_intact(const struct chunk *chunk, const uint8_t *bytes);
