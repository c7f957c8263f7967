/* The records of a perf.data file as they stand in it, read through buffers of a fixed size. */
#pragma once

#include "base/cursor.h"

/* The records that perf adds to the kernel's. */
enum perf_record_type {
	PERF_OWN_ATTRIBUTES = 64,
	PERF_OWN_TRACING_DATA = 66,
	PERF_OWN_BUILD_ID = 67,
	PERF_OWN_ROUND = 68,
	PERF_OWN_ID_INDEX = 69,
	PERF_OWN_AUX_INFO = 70,
	PERF_OWN_AUX_TRACE = 71,
	PERF_OWN_STAT_SETTINGS = 75,
	PERF_OWN_STAT = 76,
	PERF_OWN_STAT_ROUND = 77,
	PERF_OWN_EVENT_UPDATE = 78,
	PERF_OWN_FEATURE = 80,
	PERF_OWN_COMPRESSED = 81,
	PERF_OWN_COMPRESSED_PADDED = 83,
};

enum {
	PERF_RECORD_HEADER_BYTES = 8,
};

struct perf_section {
	uint64_t offset, size;
};

struct perf_record {
	const uint8_t *bytes; /* with the header; NULL at the end */
	uint32_t type;
	uint16_t misc, size;
	struct perf_section payload; /* what follows a record of tracing data or of a trace */
};

static inline struct cursor perf_record_body(const struct perf_record *record)
{
	return cursor_over(record->bytes + PERF_RECORD_HEADER_BYTES,
			   (size_t)record->size - PERF_RECORD_HEADER_BYTES);
}

struct perf_ending {
	enum {
		PERF_ENDS_WHOLE,
		PERF_ENDS_CUT,
		PERF_ENDS_DAMAGED,
	} how;
	uint64_t offset; /* of the first byte that was not used */
};

/* `data` lies within the file. Without `unpack`, compressed records are handed out as they are. */
struct perf_stream *perf_stream_create(int fd, struct perf_section data, bool unpack);
void perf_stream_destroy(struct perf_stream *stream);
DEFINE_AUTO_DESTROY(perf_stream)

/* The record holds until the next call. Bad bytes end the stream, and are no error. */
struct error *perf_stream_next(struct perf_stream *stream, struct perf_record *record) MUST_USE;
/* Ends the stream as damaged, for what the last record held. */
void perf_stream_reject(struct perf_stream *stream);
struct perf_ending perf_stream_ending(const struct perf_stream *stream);
