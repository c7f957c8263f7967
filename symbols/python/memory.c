#include "symbols/python/memory.h"

#include <errno.h>
#include <limits.h>
#include <sys/uio.h>

#include "base/arithmetic.h"

enum {
	/* It divides every size of page, so that a line can be read whole or not at all. */
	LINE_BYTES = 512,
	LINES_MAX = 1 << 14,
};

struct remote_line {
	uint64_t address;
	bool is_used;
	uint8_t bytes[LINE_BYTES];
};

void remote_memory_deinit(struct remote_memory *memory)
{
	vector_deinit(&memory->lines);
	map_deinit(&memory->by_address);
}

/* Adds them up to the first that cannot be read. At most IOV_MAX. */
static size_t fetch(struct remote_memory *memory, const uint64_t *addresses, size_t count)
{
	struct iovec here[IOV_MAX], there[IOV_MAX];
	size_t first = memory->lines.count;
	vector_reserve(&memory->lines, first + count);
	struct remote_line *lines = memory->lines.items + first;
	for (size_t i = 0; i < count; i++) {
		here[i] = (struct iovec){ lines[i].bytes, LINE_BYTES };
		there[i] = (struct iovec){ (void *)(uintptr_t)addresses[i], LINE_BYTES };
	}
	ssize_t size = process_vm_readv(memory->tid, here, count, there, count, 0);
	memory->os_error = size < 0 ? errno : memory->os_error;
	count = size < 0 ? 0 : (size_t)size / LINE_BYTES;
	for (size_t i = 0; i < count; i++) {
		lines[i].address = addresses[i];
		lines[i].is_used = false;
		map_set(&memory->by_address, addresses[i], 0, (uint32_t)(first + i));
	}
	memory->lines.count += count;
	return count;
}

void remote_memory_begin(struct remote_memory *memory, int32_t tid, const u64_vector *expected)
{
	vector_for_each(line, &memory->lines)
		map_remove(&memory->by_address, line->address, 0);
	memory->tid = tid;
	memory->lines.count = 0;
	memory->failed = false;
	memory->os_error = 0;
	if (expected->count)
		fetch(memory, expected->items, MIN(expected->count, (size_t)IOV_MAX));
}

void remote_memory_list_used(const struct remote_memory *memory, u64_vector *used)
{
	used->count = 0;
	vector_for_each(line, &memory->lines)
		if (line->is_used)
			vector_push(used, line->address);
}

static struct remote_line *line_at(struct remote_memory *memory, uint64_t address)
{
	const uint32_t *known = map_find(&memory->by_address, address, 0);
	if (known)
		return &memory->lines.items[*known];
	return memory->lines.count < LINES_MAX && fetch(memory, &address, 1)
		       ? vector_last(&memory->lines)
		       : NULL;
}

void remote_read(struct remote_memory *memory, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t within = (address + done) % LINE_BYTES;
		struct remote_line *line =
			memory->failed ? NULL : line_at(memory, address + done - within);
		if (!line) {
			memory->failed = true;
			memset(bytes, 0, size);
			return;
		}
		part = MIN(size - done, LINE_BYTES - within);
		memcpy((uint8_t *)bytes + done, line->bytes + within, part);
		line->is_used = true;
	}
}

uint64_t remote_unsigned(struct remote_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;
	remote_read(memory, address, &value, size);
	return value;
}
