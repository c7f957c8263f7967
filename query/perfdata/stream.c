#include "query/perfdata/stream.h"

#include "base/arithmetic.h"
#include "base/files.h"

#include <errno.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	RECORD_BYTES_MAX = UINT16_MAX,
	WINDOW_BYTES = 256 * 1024,
	/* No writer comes near it, and any four characters of text exceed it. */
	TYPE_MAX = UINT16_MAX,
	/* A record's time alone takes more than a byte, however it is compressed. */
	RECORDS_PER_PACKED_BYTE_MAX = 8,
	SPARE_RECORDS = 1 << 20,
};

struct window {
	size_t at, end;
	uint8_t bytes[WINDOW_BYTES];
};

struct perf_stream {
	int fd;
	uint64_t next_offset, end_offset; /* of what is still to be read */
	bool ended;
	struct perf_ending ending;
	ZSTD_DCtx *unpacker; /* or NULL */
	ZSTD_inBuffer packed; /* points into `file` */
	bool unpacking; /* the unpacker may have more to give */
	uint64_t packed_bytes, unpacked_records;
	struct window file, unpacked;
};

struct perf_stream *perf_stream_create(int fd, struct perf_section data, bool unpack)
{
	AUTO_DESTROY(perf_stream) *stream = xcalloc(1, sizeof(*stream));
	stream->fd = fd;
	stream->next_offset = data.offset;
	stream->end_offset = data.offset + data.size;
	stream->unpacker = unpack ? ZSTD_createDCtx() : NULL;
	if (unpack && !stream->unpacker)
		out_of_memory();
	return TAKE(stream);
}

void perf_stream_destroy(struct perf_stream *stream)
{
	if (!stream)
		return;
	ZSTD_freeDCtx(stream->unpacker);
	free(stream);
}

static size_t held(const struct window *window)
{
	return window->end - window->at;
}

static void slide(struct window *window)
{
	memmove(window->bytes, window->bytes + window->at, held(window));
	window->end -= window->at;
	window->at = 0;
}

static void stop(struct perf_stream *stream, int how)
{
	stream->ended = true;
	stream->ending = (struct perf_ending){ how, stream->next_offset - held(&stream->file) };
}

/* False if these bytes are no record. If it is not all there yet, `record->bytes` is NULL. */
static inline bool take_record(struct window *window, struct perf_record *record)
{
	record->bytes = NULL;
	if (held(window) < PERF_RECORD_HEADER_BYTES)
		return true;
	uint64_t header = load_u64(window->bytes + window->at);
	record->type = (uint32_t)header;
	record->misc = (uint16_t)(header >> 32);
	record->size = (uint16_t)(header >> 48);
	if (!record->type || record->type > TYPE_MAX || record->size < PERF_RECORD_HEADER_BYTES)
		return false;
	if (record->size <= held(window)) {
		record->bytes = window->bytes + window->at;
		window->at += record->size;
	}
	return true;
}

static struct error *fill(struct perf_stream *stream)
{
	struct window *file = &stream->file;
	if (held(file) >= RECORD_BYTES_MAX || stream->next_offset == stream->end_offset)
		return NULL;
	slide(file);
	size_t size = MIN(WINDOW_BYTES - file->end, stream->end_offset - stream->next_offset);
	if (!read_all_at(stream->fd, file->bytes + file->end, size, stream->next_offset))
		return error_from_errno(errno, "cannot read");
	file->end += size;
	stream->next_offset += size;
	return NULL;
}

/* After `2>&1`, perf's closing words follow the records in a pipe. */
static bool only_text_is_left(const struct perf_stream *stream)
{
	for (size_t at = stream->file.at; at < stream->file.end; at++)
		if (stream->file.bytes[at] < '\t')
			return false;
	return stream->next_offset == stream->end_offset &&
	       (!held(&stream->file) || stream->file.bytes[stream->file.end - 1] == '\n');
}

static void skip_payload(struct perf_stream *stream, struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	uint64_t size = record->type == PERF_OWN_AUX_TRACE ? cursor_u64(&body) : cursor_u32(&body);
	record->payload = (struct perf_section){ stream->next_offset - held(&stream->file), size };
	uint64_t buffered = MIN(size, held(&stream->file));
	stream->file.at += buffered;
	if (size - buffered > stream->end_offset - stream->next_offset)
		stop(stream, PERF_ENDS_CUT);
	else
		stream->next_offset += size - buffered;
}

static void start_unpacking(struct perf_stream *stream, const struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	uint64_t size =
		record->type == PERF_OWN_COMPRESSED ? cursor_left(&body) : cursor_u64(&body);
	stream->packed = (ZSTD_inBuffer){ cursor_bytes(&body, size), size, 0 };
	stream->unpacking = true;
	stream->packed_bytes += size;
	if (body.failed)
		stop(stream, PERF_ENDS_DAMAGED);
}

/* All compressed records are one zstd stream, and the records in it straddle them. */
static void unpack_more(struct perf_stream *stream)
{
	struct window *unpacked = &stream->unpacked;
	slide(unpacked);
	ZSTD_outBuffer output = { unpacked->bytes, WINDOW_BYTES, unpacked->end };
	size_t result = ZSTD_decompressStream(stream->unpacker, &output, &stream->packed);
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		out_of_memory();
	if (ZSTD_isError(result))
		stop(stream, PERF_ENDS_DAMAGED);
	unpacked->end = output.pos;
	stream->unpacking = stream->packed.pos < stream->packed.size || output.pos == output.size;
}

static struct error *read_from_file(struct perf_stream *stream, struct perf_record *record)
{
	TRY(fill(stream));
	bool sound = take_record(&stream->file, record);
	if (!record->bytes) {
		bool whole = only_text_is_left(stream) && !held(&stream->unpacked);
		stop(stream, whole ? PERF_ENDS_WHOLE : sound ? PERF_ENDS_CUT : PERF_ENDS_DAMAGED);
	} else if (record->type == PERF_OWN_AUX_TRACE || record->type == PERF_OWN_TRACING_DATA) {
		skip_payload(stream, record);
	} else if (stream->unpacker && (record->type == PERF_OWN_COMPRESSED ||
					record->type == PERF_OWN_COMPRESSED_PADDED)) {
		start_unpacking(stream, record);
		record->bytes = NULL;
	}
	return NULL;
}

static struct error *count_unpacked(struct perf_stream *stream)
{
	if (++stream->unpacked_records <=
	    stream->packed_bytes * RECORDS_PER_PACKED_BYTE_MAX + SPARE_RECORDS)
		return NULL;
	return error_failure("it unpacks to more than the limit of %d records a byte; record "
			     "without -z",
			     RECORDS_PER_PACKED_BYTE_MAX);
}

struct error *perf_stream_next(struct perf_stream *stream, struct perf_record *record)
{
	record->bytes = NULL;
	while (!record->bytes && !stream->ended) {
		if (!take_record(&stream->unpacked, record))
			stop(stream, PERF_ENDS_DAMAGED);
		else if (record->bytes)
			return count_unpacked(stream);
		else if (stream->unpacking)
			unpack_more(stream);
		else
			TRY(read_from_file(stream, record));
	}
	return NULL;
}

void perf_stream_reject(struct perf_stream *stream)
{
	stop(stream, PERF_ENDS_DAMAGED);
}

struct perf_ending perf_stream_ending(const struct perf_stream *stream)
{
	return stream->ending;
}
