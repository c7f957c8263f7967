#include "record/kernel/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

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

uint64_t ring_unread(const struct ring *ring)
{
	return load_head(ring) - ring->control->data_tail;
}

static void move_unread(struct ring *ring, byte_vector *bytes)
{
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	uint64_t tail = ring->control->data_tail, size = load_head(ring) - tail;
	uint64_t at = tail & (ring->size - 1), before_wrap = MIN(size, ring->size - at);
	vector_reserve(bytes, bytes->count + size);
	vector_append(bytes, data + at, before_wrap);
	vector_append(bytes, data, size - before_wrap);
	store_tail(ring, tail + size);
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
