/* What the files of this folder share. */
#pragma once

#include "format/chunk_index.h"
#include "format/chunk_reader.h"
#include "format/entry_codec.h"
#include "query/replay/names.h"
#include "query/replay/path_rows.h"
#include "query/replay/process_index.h"
#include "query/replay/replay.h"
#include "query/replay/succession.h"

struct block_source {
	struct block_info info;
	const struct chunk *chunk; /* NULL for a gap that stands for damaged chunks */
	const uint64_t *damaged_counts;
	const struct path_block *path_block; /* or NULL. With one, it has no chunk of its own */
	struct block_range path_blocks; /* those that take their rows from this one */
};

struct replay {
	char *path;
	int fd;
	int live_fd; /* the stream that is being followed, or -1 */
	uint32_t next_sequence; /* in that */
	struct chunk_index index;
	struct description description;
	struct recording_status recording_status;
	struct names names;
	struct process_index processes;
	struct succession succession;
	struct map pid_by_object; /* of the first to map it */
	struct map last_pid_by_object;
	VECTOR(struct block_source) blocks;
	VECTOR(const struct chunk *) call_blocks;
	VECTOR(struct call_selection *) call_selections;
	size_t stored_blocks; /* the others stand for damage, the peak or the critical path */
	struct critical_path *critical_path; /* or NULL */
	struct {
		uint32_t event, live_event; /* the first is 0 without one; see peak.h */
		uint64_t time_ns;
		bool is_filtered;
	} peak;
	uint64_t end_ns;
	_Atomic unsigned *unknown; /* enum unknown_part; the readers of blocks add to it */
	_Atomic bool judged_cut_wait; /* by its duration; any reader may set it */
	bool keeps_few_processes;
	struct arena arena;
};

/*
 * A regular file with the recording in it. A pipe or perf.data goes into an unlinked one. Of a live
 * stream only the start does, if `live_fd` is not NULL, and that is then set.
 */
struct error *open_input(const char *path, int *fd, int *live_fd, struct perf_file **counts)
	MUST_USE;
struct error *spool_stream(int source, int *fd, int *live_fd) MUST_USE;
/* Reads no more of a stream than tells whether it is live, and adds that to `bytes`. */
bool read_live_start(int fd, byte_vector *bytes);
/* Takes in the chunks of the index. */
struct error *load_chunks(struct replay *replay) MUST_USE;

/* Says which chunk of which file an error is about. It passes NULL through. */
struct error *blame_chunk(const struct replay *replay, const struct chunk *chunk,
			  struct error *error) MUST_USE;
/* Hands out what a names or journal chunk holds; other chunks hold nothing. */
struct error *visit_entries(const struct replay *replay, struct chunk_reader *reader,
			    const struct chunk *chunk, const struct entry_visitor *visitor)
	MUST_USE;

/* Before names_seal(). */
void add_late_names(struct replay *replay);

void find_unknown_parts(const struct replay *replay, struct findings *findings);

/* Adds the gap blocks that make the readouts of a damaged recording add up to its totals. */
struct error *add_damage_gaps(struct replay *replay) MUST_USE;
