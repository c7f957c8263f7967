/* A recording that is still arriving, a round at a time. Only the last round's blocks are kept. */
#include "base/files.h"
#include "query/replay/internal.h"

#include <errno.h>

/* False at the end of the stream. */
static bool read_more(int fd, byte_vector *bytes, size_t size)
{
	vector_reserve(bytes, bytes->count + size);
	while (size) {
		ssize_t got = read(fd, bytes->items + bytes->count, size);
		if (got <= 0 && (!got || errno != EINTR))
			return false;
		bytes->count += (size_t)MAX(got, 0);
		size -= (size_t)MAX(got, 0);
	}
	return true;
}

/* Adds it to `bytes`. False unless it is whole and intact. */
static bool read_chunk(int fd, byte_vector *bytes, struct chunk *chunk)
{
	*chunk = (struct chunk){ .offset = bytes->count };
	return read_more(fd, bytes, CHUNK_HEADER_BYTES) &&
	       chunk_header_decode(bytes->items + chunk->offset, chunk) &&
	       MAX(chunk->stored_size, chunk->raw_size) <= CHUNK_PAYLOAD_BYTES_MAX &&
	       read_more(fd, bytes, chunk->stored_size) &&
	       chunk_payload_is_intact(chunk, bytes->items + chunk->offset);
}

bool read_live_start(int fd, byte_vector *bytes)
{
	struct chunk chunk;
	return read_more(fd, bytes, FILE_HEADER_BYTES) &&
	       !memcmp(bytes->items, FILE_MAGIC, strlen(FILE_MAGIC)) &&
	       read_chunk(fd, bytes, &chunk) && chunk.type == CHUNK_DESCRIPTION &&
	       read_chunk(fd, bytes, &chunk) && chunk.type == CHUNK_PROGRESS;
}

static void stop_following(struct replay *replay)
{
	close(take_fd(&replay->live_fd));
}

static struct error *read_round(struct replay *replay)
{
	AUTO_VECTOR byte_vector bytes = { 0 };
	for (struct chunk chunk = { 0 }; chunk.type != CHUNK_PROGRESS && replay->live_fd >= 0 &&
					 bytes.count < CHUNK_PAYLOAD_BYTES_MAX;) {
		bool is_intact = read_chunk(replay->live_fd, &bytes, &chunk);
		if (is_intact && chunk.sequence == replay->next_sequence++)
			vector_push(&replay->index.chunks, chunk);
		else if (is_intact || read_more(replay->live_fd, &bytes, 1))
			replay->recording_status.damaged_places = 1;
		if (!is_intact || replay->recording_status.damaged_places ||
		    chunk.type == CHUNK_END)
			stop_following(replay);
	}
	replay->recording_status.first_damage_offset +=
		replay->recording_status.damaged_places ? 0 : bytes.count;
	if (lseek(replay->fd, 0, SEEK_SET) < 0 || !write_all(replay->fd, bytes.items, bytes.count))
		return error_from_errno(errno, "cannot keep a temporary copy");
	return NULL;
}

struct error *replay_follow(struct replay *replay, bool *more)
{
	*more = replay_is_live(replay);
	if (!*more)
		return NULL;
	replay->index.chunks.count = replay->blocks.count = replay->call_blocks.count = 0;
	TRY(read_round(replay));
	return load_chunks(replay);
}

bool replay_is_live(const struct replay *replay)
{
	return replay->live_fd >= 0;
}

int replay_live_fd(const struct replay *replay)
{
	return replay->live_fd;
}
