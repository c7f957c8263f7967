/* Chunks that are kept in memory, for a recording that is written later or in several files. */
#pragma once

#include "format/chunk.h"
#include "format/records.h"

struct kept_chunk {
	struct chunk chunk;
	uint8_t *payload; /* as stored */
	uint64_t round_ns; /* when the round of writing that it belongs to began */
	u64_vector state; /* with no payload, at the start of a round: see writer_begin_stretch() */
};

typedef VECTOR(struct kept_chunk) kept_chunks;

/* What they take in a file. */
uint64_t kept_bytes(const kept_chunks *list);

/* Kept one by one, so that a file has no command lines of processes that ended before it. */
struct kept_process {
	int32_t pid;
	uint64_t end_ns;
	byte_vector record;
};

/* All zeros keeps nothing. */
struct backlog {
	bool keeps_names;
	uint64_t span_ns; /* of the other chunks; 0 for none */
	uint64_t held_from_ns; /* unless 0: what came since then is kept beyond the span */
	kept_chunks names, recent;
	VECTOR(struct kept_process) processes; /* with `keeps_names`, and not among those */
	uint64_t round_ns;
	bool has_dropped;
};

void backlog_deinit(struct backlog *backlog);

void backlog_add(struct backlog *backlog, const struct chunk *chunk, const uint8_t *payload);
void backlog_add_process(struct backlog *backlog, const struct process_record *process,
			 const uint8_t *encoded, size_t size);
/* Drops the processes that no readout from that time on can belong to. */
void backlog_drop_processes(struct backlog *backlog, uint64_t from_ns);
/* Drops the rounds that ended more than its span before this one. */
void backlog_end_round(struct backlog *backlog, uint64_t time_ns, const u64_vector *state);
/* From when it has everything; 0 if that is from the beginning. */
uint64_t backlog_start_ns(const struct backlog *backlog);
