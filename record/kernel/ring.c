#include "record/kernel/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/cursor.h"

enum {
	WORD = sizeof(uint64_t),
	/* No sample without a stack is that long, so none is taken for one that has it. */
	TRIMMED_STACK_BYTES_MIN = 4096,
};

bool ring_init(struct ring *ring, const struct perf_event_attr *owner, struct place place,
	       uint64_t pages)
{
	uint64_t page_size = (uint64_t)getpagesize();
	*ring = (struct ring){ .fd = open_event(owner, place, NO_FD), .size = pages * page_size };
	if (ring->fd < 0)
		return false;
	void *memory =
		mmap(NULL, page_size + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	ring->control = memory == MAP_FAILED ? NULL : memory;
	return ring->control;
}

void ring_deinit(struct ring *ring)
{
	int os_error = errno;
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	close_indirect(&ring->fd);
	*ring = (struct ring){ .fd = NO_FD };
	errno = os_error;
}

/* Acquire: the records that the kernel wrote before it moved the head must be visible. */
static uint64_t load_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Release: the copy must be over before the kernel may write there again. */
static void store_tail(struct ring *ring, uint64_t tail)
{
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

uint64_t ring_written(const struct ring *ring)
{
	return load_head(ring);
}

uint64_t ring_unread(const struct ring *ring)
{
	return load_head(ring) - ring->control->data_tail;
}

static const uint8_t *data_at(const struct ring *ring, uint64_t position)
{
	return (const uint8_t *)ring->control + ring->control->data_offset +
	       (position & (ring->size - 1));
}

static void copy_out(const struct ring *ring, uint64_t from, uint64_t size, byte_vector *bytes)
{
	uint64_t before_wrap = MIN(size, ring->size - (from & (ring->size - 1)));
	vector_reserve(bytes, bytes->count + size);
	vector_append(bytes, data_at(ring, from), before_wrap);
	vector_append(bytes, data_at(ring, 0), size - before_wrap);
}

static struct perf_event_header header_at(const struct ring *ring, uint64_t from)
{
	struct perf_event_header header;
	memcpy(&header, data_at(ring, from), sizeof(header));
	return header;
}

/*
 * A sample ends with the size of its room for the stack, that room, and the size of the part in
 * use. Most stacks fill little of it.
 */
static uint64_t unused_room(const struct ring *ring, uint64_t from)
{
	struct perf_event_header header = header_at(ring, from);
	uint64_t room = ring->stack_bytes, end = from + header.size;
	/* The kernel gives less room where the record would be too long for its header. */
	if (header.type != PERF_RECORD_SAMPLE || header.size < sizeof(header) + room + 2 * WORD ||
	    load_u64(data_at(ring, end - 2 * WORD - room)) != room)
		return 0;
	return room - MIN(load_u64(data_at(ring, end - WORD)) / WORD * WORD + WORD, room);
}

static void copy_record(const struct ring *ring, uint64_t from, byte_vector *bytes)
{
	struct perf_event_header header = header_at(ring, from);
	uint64_t unused = unused_room(ring, from), end = from + header.size;
	if (!unused) {
		copy_out(ring, from, header.size, bytes);
		return;
	}
	uint64_t stack = end - WORD - ring->stack_bytes, kept = ring->stack_bytes - unused;
	header.size -= unused;
	vector_append(bytes, &header, sizeof(header));
	copy_out(ring, from + sizeof(header), stack - WORD - from - sizeof(header), bytes);
	vector_append(bytes, &kept, sizeof(kept));
	copy_out(ring, stack, kept, bytes);
	copy_out(ring, end - WORD, WORD, bytes);
}

static void copy_trimmed(const struct ring *ring, uint64_t tail, uint64_t head, byte_vector *bytes)
{
	/* A vector that grew as it went would copy every stack twice more. */
	uint64_t size = head - tail, unused = 0;
	for (uint64_t at = tail; at < head; at += header_at(ring, at).size)
		unused += unused_room(ring, at);
	vector_reserve(bytes, bytes->count + size - unused);
	if (!unused)
		copy_out(ring, tail, size, bytes);
	for (uint64_t at = tail; unused && at < head; at += header_at(ring, at).size)
		copy_record(ring, at, bytes);
}

static void move_unread(struct ring *ring, byte_vector *bytes)
{
	uint64_t tail = ring->control->data_tail, head = load_head(ring);
	if (ring->stack_bytes < TRIMMED_STACK_BYTES_MIN)
		copy_out(ring, tail, head - tail, bytes);
	else
		copy_trimmed(ring, tail, head, bytes);
	store_tail(ring, head);
}

bool ring_drain(struct ring *ring, uint64_t record_bytes_max, byte_vector *bytes)
{
	uint64_t tail = ring->control->data_tail;
	move_unread(ring, bytes);
	/* It may also have filled up during the copy. */
	if (load_head(ring) - tail + record_bytes_max < ring->size)
		return false;
	move_unread(ring, bytes);
	return true;
}
