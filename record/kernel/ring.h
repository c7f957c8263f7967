/* A ring that the kernel writes records into. */
#pragma once

#include "base/vector.h"
#include "record/kernel/open.h"

struct ring {
	int fd; /* the event that owns it; others are redirected here */
	struct perf_event_mmap_page *control;
	uint64_t size; /* of the data, a power of two */
	uint32_t stack_bytes; /* the room for a copy of the stack, with which its samples end */
};

/* False with errno set; EPERM is the lock limit. ring_deinit() is safe either way. */
bool ring_init(struct ring *ring, const struct perf_event_attr *owner, struct place place,
	       uint64_t pages);
void ring_deinit(struct ring *ring);

/* All the bytes so far. */
uint64_t ring_written(const struct ring *ring);
uint64_t ring_unread(const struct ring *ring);
/*
 * Moves all that is unread, which is whole records, to `bytes`. True if less than
 * `record_bytes_max` had been free, so that records after these may have been dropped. Room for
 * the stack that a sample did not use is left out.
 */
bool ring_drain(struct ring *ring, uint64_t record_bytes_max, byte_vector *bytes);
