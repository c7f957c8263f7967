/* The global and static variables of an ELF file. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/elf/function_table.h"

/*
 * Fills an empty table. `path` and `pid` (or 0) lead to the separate debug file. A variable need
 * not be in the file, so it starts at the offset that it would have if the last code reached it.
 */
void elf_read_variables(const struct elf_file *file, const char *path, int32_t pid,
			struct function_table *table);

/* From a variable's linked address to that start. The file must have code. */
static inline uint64_t elf_variables_shift(const struct elf_file *file)
{
	return vector_last(&file->code)->p_offset - vector_last(&file->code)->p_vaddr;
}
