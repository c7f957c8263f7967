/* What a page holds one by one, with its true stretch: waits, calls and the critical path. */
#pragma once

#include "query/cursor.h"
#include "report/html/facets.h"
#include "report/html/frame_tree.h"

/* Each is for all recordings together. */
enum {
	WAITS_MAX = 20000,
	CALLS_MAX = 20000,
	LEGS_MAX = 50000,
	PIECES_MAX = 200000,
};

/* As in page/spans.js. The lowest two bits are enum wait_clip. */
enum {
	SPAN_IS_ON_PATH = 1 << 2,
	SPAN_IS_TYPICAL = 1 << 3, /* it was kept whatever its length */
};

struct span_detail {
	const char *name, *value;
};

/* Times are from the start of the recording. */
struct span {
	uint64_t from_ns, length_ns;
	uint32_t recording;
	int32_t tid;
	uint32_t series; /* a leg of the path has no more than what is above */
	uint32_t facet, stack, marks;
	uint32_t details; /* in `texts`: for each, the name of a field and its value */
	uint32_t counts; /* the same: for each, an event and its count */
};

typedef VECTOR(struct span) span_vector;

/* The waits of one event, or the calls of one name. */
struct span_series {
	const char *kind; /* of call; NULL for waits */
	const char *name;
	uint64_t count, inexact;
};

/* What one stack counted in a thread, between two times at which some call began or ended. */
struct piece {
	uint64_t from_ns, count;
	uint32_t recording;
	int32_t tid;
	uint32_t stack, event;
};

/* All zeros is an empty one. */
struct spans {
	span_vector waits, calls, legs;
	VECTOR(struct span_series) series;
	struct map series_by_name;
	VECTOR(struct piece) pieces;
	struct frame_tree stacks;
	struct string_table texts;
	uint64_t short_legs; /* those that there was no room for */
	bool lacks_calls; /* a filter cannot judge them */
};

struct span_source {
	const struct source *source;
	struct profile *profile; /* it keeps the names */
	struct facets *facets;
	uint32_t recording;
	size_t recordings;
	/* For the block at hand: nodes of the stacks, or 0. */
	u32_vector node_by_frame;
	uint64_t block_serial;
};

void spans_deinit(struct spans *spans);
struct error *spans_gather(struct spans *spans, struct span_source *from) MUST_USE;

/* span_stacks.c */
uint32_t stack_of_row(struct spans *spans, struct span_source *from, const struct row_ref *ref);
/* Sums what was sampled and waited for within the calls from `first` on. */
struct error *explain_calls(struct spans *spans, struct span_source *from, size_t first) MUST_USE;

/* span_output.c. page/spans.js reads both. */
void write_spans(struct data_writer *facts, const struct spans *spans);
void encode_spans(byte_vector *bytes, const struct spans *spans);
