#include "query/recorded_program.h"

#include "symbols/elf/elf_functions.h"
#include "symbols/elf/function_table.h"
#include "symbols/elf/past_file.h"

enum {
	FUNCTION_MIB_MAX = 16,
};

const char *code_size_problem(uint64_t size)
{
	return !size			       ? "its extent is unknown"
	       : size > FUNCTION_MIB_MAX << 20 ? "it is over the limit of 16 MiB"
					       : NULL;
}

static bool has_function(const struct mapped_file *file, const struct source_build *build,
			 uint64_t start, uint64_t size)
{
	CLEANUP(function_table_deinit) struct function_table table = { 0 };
	AUTO_VECTOR u64_vector ends = { 0 };
	vector_push(&ends, start);
	vector_push(&ends, start + size);
	elf_read_functions_at(&file->elf, build->path, build->pid, &ends, &table);
	const struct function *found = function_table_find(&table, start);
	return found && found->start == start && found->size == size;
}

const char *recorded_program_open(struct mapped_file *file, const struct source_build *build,
				  uint64_t start, uint64_t size)
{
	if (!recorded_file_open(file, build->path, &build->id, build->pid))
		return "the file is gone, or is no longer the build that was recorded; if it ran "
		       "under another root, name that with --symfs";
	if (!build->id.size && file->changed_ns > build->ran_unix_ns)
		return "the file has no build id, and has changed since the recording began";
	/* Its age does not tell it from an old program of that path under another root. */
	if (!build->id.size && !has_function(file, build, start, size))
		return "the file has no build id, and has no such function there; if it ran under "
		       "another root, name that with --symfs";
	return NULL;
}

bool recorded_program_has(const struct source_build *build, uint64_t start, uint64_t size)
{
	CLEANUP(mapped_file_close) struct mapped_file file = { .fd = -1 };
	return !code_size_problem(size) && !recorded_program_open(&file, build, start, size);
}
