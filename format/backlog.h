/* Chunks that are kept in memory, for a recording that is written later or in several files. */
#pragma once

#include "format/chunk.h"

struct kept_chunk {
	struct chunk chunk;
	uint8_t *payload; /* as stored */
	uint64_t round_ns; /* when the round of writing that it belongs to began */
	u64_vector state; /* with no payload, at the start of a round: see writer_begin_stretch() */
};

typedef VECTOR(struct kept_chunk) kept_chunks;

/* What they take in a file. */
uint64_t kept_bytes(const kept_chunks *list);

/* All zeros keeps nothing. */
struct backlog {
	bool keeps_names;
	uint64_t span_ns; /* of the other chunks; 0 for none */
	kept_chunks names, recent;
	uint64_t round_ns;
	bool has_dropped;
};

void backlog_deinit(struct backlog *backlog);

void backlog_add(struct backlog *backlog, const struct chunk *chunk, const uint8_t *payload);
/* Drops the rounds that ended more than its span before this one. */
void backlog_end_round(struct backlog *backlog, uint64_t time_ns, const u64_vector *state);
/* From when it has everything; 0 if that is from the beginning. */
uint64_t backlog_start_ns(const struct backlog *backlog);
