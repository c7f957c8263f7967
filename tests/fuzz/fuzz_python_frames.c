/* The input is the memory of a Python, at a fixed address so that it can hold pointers. */
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "symbols/python/frames.h"
#include "tests/fuzz/target.h"

enum {
	BASE = 0x10000000,
	MEMORY_BYTES = 1 << 16,
	THREAD_ID = 7,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *memory = mmap((void *)BASE, MEMORY_BYTES, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	REQUIRE(memory != MAP_FAILED);
	memcpy(memory, data, MIN(size, (size_t)MEMORY_BYTES));
	CLEANUP(python_reader_deinit) struct python_reader reader = { 0 };
	struct python_process process = { { { [PYTHON_VERSION] = BASE,
					      [PYTHON_TYPE_TYPE] = BASE + 8,
					      [PYTHON_CODE_TYPE] = BASE + 32,
					      [PYTHON_RUNTIME] = BASE + 64 } } };
	struct python_thread thread = { THREAD_ID };
	remote_memory_begin(&reader.memory, getpid(), &thread.used_memory);
	bool is_read;
	succeeded(python_layout_read(&process.layout, &reader.memory, &is_read));
	/* The second walk takes what the first has kept. */
	for (int walk = 0; walk < 2 && is_read; walk++) {
		if (!python_read_frames(&reader, &process, &thread, getpid()))
			continue;
		REQUIRE(reader.frames.count <= PYTHON_FRAMES_MAX);
		vector_for_each(frame, &reader.frames) {
			const struct python_function *last = vector_last(&reader.functions.all);
			REQUIRE(frame->address >= reader.functions.all.items->start &&
				frame->address < last->start + last->stretches.count);
		}
	}
	map_deinit(&process.known_code);
	vector_deinit(&thread.used_memory);
	return 0;
}
