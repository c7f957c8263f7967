/* A perf.data file. Whatever the importer accepts, it must turn into a readable recording. */
#include "query/perfdata/import.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_DESTROY(perf_file) *file = NULL;
	if (!succeeded(perf_file_create(memory_file(data, size), &file)))
		return 0;
	if (file->counts_only) {
		error_destroy(run_reader(PLAIN_SCRIPT, file->fd));
		return 0;
	}
	AUTO_CLOSE int imported = memory_file("", 0);
	if (succeeded(import_perf_data(file, imported)))
		require_success(run_reader(RAW_SCRIPT, imported));
	return 0;
}
