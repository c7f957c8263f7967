#include "symbols/moved_text.h"

#include "base/arithmetic.h"
#include "base/files.h"

#include <sys/uio.h>

enum {
	PROBE_BYTES = 1024,
	PROBES = 8,
};

struct mapped_range moved_text_guess(const struct space *space, const struct objects *objects,
				     struct mapped_range pages)
{
	const struct mapped_range *old =
		space_find(space, pages.start) ?: space_find(space, pages.start - 1);
	const struct object *file = old && old->object ? objects_get(objects, old->object) : NULL;
	if (!file || file->shown.kind != CODE_FILE || old->bias + file->code_end <= pages.start)
		return (struct mapped_range){ 0 };
	return (struct mapped_range){ pages.start, MIN(pages.end, old->bias + file->code_end),
				      old->bias, old->object };
}

bool moved_text_is_proven(int32_t pid, const struct objects *objects, struct mapped_range text)
{
	const struct object *file = objects_get(objects, text.object);
	AUTO_FREE char *path = xasprintf("/proc/%d/root%s", pid, file->shown.path);
	AUTO_CLOSE int fd = open_regular(path, 0);
	size_t size = MIN(text.end - text.start, (uint64_t)PROBE_BYTES);
	for (uint64_t probe = 0; probe < PROBES; probe++) {
		uint64_t address =
			text.start + proportion(text.end - size - text.start, probe, PROBES - 1);
		uint8_t in_memory[PROBE_BYTES], in_file[PROBE_BYTES];
		struct iovec here = { in_memory, size },
			     there = { (void *)(uintptr_t)address, size };
		if (process_vm_readv(pid, &here, 1, &there, 1, 0) != (ssize_t)size ||
		    !read_all_at(fd, in_file, size, address - text.bias) ||
		    memcmp(in_memory, in_file, size) != 0)
			return false;
	}
	return true;
}
