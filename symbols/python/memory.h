/*
 * Another process's memory at one moment. A walk mostly needs what the last one did, so that is
 * fetched ahead in one system call. All zeros is a new one.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct remote_memory {
	int32_t tid;
	VECTOR(struct remote_line) lines;
	struct map by_address;
	bool failed; /* some read did, since it was last cleared */
	int os_error; /* of the last system call that failed; or 0 */
};

void remote_memory_deinit(struct remote_memory *memory);

/* Forgets all that was read. `expected` is from remote_memory_list_used(). */
void remote_memory_begin(struct remote_memory *memory, int32_t tid, const u64_vector *expected);
void remote_memory_list_used(const struct remote_memory *memory, u64_vector *used);

/* What cannot be read, or would pass the limit of 8 MB for one walk, gives zeros and `failed`. */
void remote_read(struct remote_memory *memory, uint64_t address, void *bytes, size_t size);
/* Of up to 8 bytes, and little-endian. */
uint64_t remote_unsigned(struct remote_memory *memory, uint64_t address, size_t size);

static inline uint64_t remote_word(struct remote_memory *memory, uint64_t address)
{
	return remote_unsigned(memory, address, sizeof(uint64_t));
}
