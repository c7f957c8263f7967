#include "format/chunk_index.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "format/expansion.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
	SEARCH_WINDOW_BYTES = 4096,
};

struct chunk_scan {
	struct chunk_index *index;
	int fd;
	uint64_t size, at;
	uint64_t searched_to; /* the end of the last bad chunk that was searched for headers */
	byte_vector bytes;
};

static void scan_deinit(struct chunk_scan *scan)
{
	vector_deinit(&scan->bytes);
}

void chunk_index_deinit(struct chunk_index *index)
{
	vector_deinit(&index->chunks);
	vector_deinit(&index->damage);
}

/* As much of `size` bytes as the file has. */
static struct error *read_at(struct chunk_scan *scan, uint64_t offset, size_t size)
{
	size = MIN(size, scan->size - offset);
	scan->bytes.count = 0;
	if (!read_all_at(scan->fd, vector_extend(&scan->bytes, size), size, offset))
		return error_from_errno(errno, "cannot read at byte %" PRIu64, offset);
	return NULL;
}

static void step_over_damage(struct chunk_scan *scan, uint64_t size)
{
	struct chunk_index *index = scan->index;
	struct damage *last = index->damage.count ? vector_last(&index->damage) : NULL;
	if (last && last->offset + last->size == scan->at)
		last->size += size;
	else
		vector_push(&index->damage, (struct damage){ scan->at, size });
	scan->at += size;
}

/* The first sound header after the current byte, or else the end of the file. */
static struct error *find_next_header(struct chunk_scan *scan, uint64_t *found)
{
	struct chunk chunk;
	for (*found = scan->at + 1; scan->size - *found >= CHUNK_HEADER_BYTES;) {
		TRY(read_at(scan, *found, SEARCH_WINDOW_BYTES));
		for (size_t i = 0; i + CHUNK_HEADER_BYTES <= scan->bytes.count; i++, ++*found)
			if (chunk_header_decode(scan->bytes.items + i, &chunk))
				return NULL;
	}
	*found = scan->size;
	return NULL;
}

/* `cut_short`: if no header follows, the file is merely incomplete. */
static struct error *skip_to_next_header(struct chunk_scan *scan, bool cut_short)
{
	uint64_t next;
	TRY(find_next_header(scan, &next));
	if (cut_short && next == scan->size)
		scan->at = next;
	else
		step_over_damage(scan, next - scan->at);
	return NULL;
}

/* Bytes may have dropped out of it, so the next chunk can begin before its stated end. */
static struct error *skip_bad_chunk(struct chunk_scan *scan, uint64_t size)
{
	/* Going back into every one of a row of overlapping chunks would take quadratic time. */
	if (scan->at < scan->searched_to) {
		step_over_damage(scan, size);
		return NULL;
	}
	scan->searched_to = scan->at + size;
	return skip_to_next_header(scan, false);
}

static void accept_chunk(struct chunk_scan *scan, const struct chunk *chunk, uint64_t size)
{
	struct chunk_index *index = scan->index;
	const struct chunk *last = index->chunks.count ? vector_last(&index->chunks) : NULL;
	uint64_t expected = last ? (uint64_t)last->sequence + 1 : 0;
	if (chunk->sequence < expected) {
		/* After a second description come the chunks of another recording. */
		step_over_damage(scan,
				 chunk->type == CHUNK_DESCRIPTION ? scan->size - scan->at : size);
		return;
	}
	if (chunk->sequence > expected)
		step_over_damage(scan, 0);
	vector_push(&index->chunks, *chunk);
	scan->at += size;
	if (chunk->type == CHUNK_END && scan->at < scan->size)
		step_over_damage(scan, scan->size - scan->at);
}

static struct error *scan_chunk(struct chunk_scan *scan)
{
	struct chunk chunk = { .offset = scan->at };
	TRY(read_at(scan, scan->at, CHUNK_HEADER_BYTES));
	if (!chunk_header_decode(scan->bytes.items, &chunk))
		return skip_to_next_header(scan, false);
	if (MAX(chunk.stored_size, chunk.raw_size) > CHUNK_PAYLOAD_BYTES_MAX)
		return error_failure("the chunk at byte %" PRIu64 " exceeds the limit of %d MiB; "
				     "record it again",
				     scan->at, CHUNK_PAYLOAD_BYTES_MAX >> 20);
	uint64_t size = CHUNK_HEADER_BYTES + (uint64_t)chunk.stored_size;
	if (size > scan->size - scan->at)
		return skip_to_next_header(scan, true);
	TRY(read_at(scan, scan->at, size));
	if (!chunk_payload_is_intact(&chunk, scan->bytes.items))
		return skip_bad_chunk(scan, size);
	accept_chunk(scan, &chunk, size);
	return NULL;
}

static struct error *check_expansion(const struct chunk_index *index)
{
	uint64_t stored = 0, raw = 0;
	vector_for_each(chunk, &index->chunks) {
		if (!chunk_type_is_known(chunk->type) || chunk_holds_block(chunk->type))
			continue;
		stored += chunk->stored_size;
		raw += chunk->raw_size;
	}
	if (raw <= stored * ENTRY_EXPANSION_MAX + ENTRY_SPARE_BYTES)
		return NULL;
	return error_failure("its description, names and journal unpack to more than the limit of "
			     "%d times their size; record it again",
			     ENTRY_EXPANSION_MAX);
}

struct error *chunk_index_build(struct chunk_index *index, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_from_errno(errno, "cannot read");
	CLEANUP(scan_deinit) struct chunk_scan scan = { index, fd, (uint64_t)status.st_size };
	bool damaged = false;
	TRY(read_at(&scan, 0, FILE_HEADER_BYTES));
	TRY(file_header_check(scan.bytes.items, scan.bytes.count, &damaged));
	if (damaged)
		step_over_damage(&scan, FILE_HEADER_BYTES);
	else
		index->has_unknown_flags = file_header_has_unknown_flags(scan.bytes.items);
	for (scan.at = FILE_HEADER_BYTES; scan.size - scan.at >= CHUNK_HEADER_BYTES;)
		TRY(scan_chunk(&scan));
	return check_expansion(index);
}
