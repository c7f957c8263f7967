/* A recording's bytes as they are: its header, the search for chunks, and damage. */
#include "query/perfdata/file.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size >= PERF_MAGIC_BYTES && is_perf_magic(data))
		return 0;
	AUTO_CLOSE int fd = memory_file(data, size);
	error_destroy(run_reader(size, fd));
	return 0;
}
