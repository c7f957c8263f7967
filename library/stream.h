/* What the Arrow streams of readouts and of a report have in common. */
#pragma once

#include "library/arrow.h"
#include "query/dataset.h"
#include "query/replay/filter_text.h"

enum {
	BATCH_ROWS = 1 << 16,
};

struct batch_stream {
	const struct stream_kind *kind;
	struct leadsamp_options options; /* the caller's, which last only until it is open */
	struct filter_texts texts;
	struct filter filter;
	struct replay *replay;
	struct profile profile; /* its events and findings go into the schema */
	struct record_batch batch;
	void *own; /* of the kind's size */
	char *failure;
};

struct stream_kind {
	size_t size;
	/* Adds the columns, and asks for the profile. */
	struct error *(*open)(struct batch_stream *stream);
	/* Adds up to BATCH_ROWS rows; none at the end. */
	struct error *(*fill)(struct batch_stream *stream);
	void (*deinit)(void *own);
};

int open_stream(const struct stream_kind *kind, const char *path,
		const struct leadsamp_options *options, struct ArrowArrayStream *result,
		char **error);
struct error *stream_ask(struct batch_stream *stream, const struct query *query) MUST_USE;
/* Copies a list that ends in NULL, or is that. */
void stream_keep_list(struct batch_stream *stream, const char *const *list, string_vector *kept);
/* Counts are signed, as most consumers want them. */
struct error *check_count(uint64_t count) MUST_USE;
