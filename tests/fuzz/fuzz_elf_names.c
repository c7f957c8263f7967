/* An ELF file's functions, stubs and variables, and the members of those. */
#include "symbols/elf/elf_functions.h"
#include "symbols/elf/elf_variables.h"
#include "symbols/source/variable_parts.h"
#include "tests/fuzz/target.h"

enum {
	CHECKED_VARIABLES = 32,
};

static void check_table(const struct function_table *table)
{
	uint64_t end = 0;
	vector_for_each(stretch, &table->functions) {
		REQUIRE(stretch->start >= end && stretch->size);
		end = stretch->start + stretch->size;
		const struct function *whole = function_table_whole(table, stretch);
		REQUIRE(!whole->whole && whole->start <= stretch->start &&
			end <= whole->start + whole->size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memory_file(data, size);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(elf_file_deinit) struct elf_file file;
	if (!elf_file_init(&file, fd))
		return 0;
	CLEANUP(function_table_deinit) struct function_table functions = { 0 };
	elf_read_functions(&file, path, 0, &functions);
	check_table(&functions);
	CLEANUP(function_table_deinit) struct function_table variables = { 0 };
	elf_read_variables(&file, path, 0, &variables);
	check_table(&variables);
	AUTO_DESTROY(variable_parts) *parts =
		variable_parts_create(&(struct source_build){ path, file.build_id, UINT64_MAX });
	CLEANUP(output_deinit) struct output part;
	output_init(&part, OUTPUT_TO_MEMORY, NULL);
	for (size_t i = 0; i < variables.functions.count && i < CHECKED_VARIABLES; i++) {
		const struct function *variable = &variables.functions.items[i];
		variable_parts_write(parts, variable->start, variable->size - 1, &part);
	}
	return 0;
}
