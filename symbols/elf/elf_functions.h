/* The functions of an ELF file, by their offsets in it. */
#pragma once

#include "base/error.h"

struct elf_file;
struct function_table;

/* Fills an empty table. `path` and `pid` (or 0) lead to the separate debug file. */
void elf_read_functions(const struct elf_file *file, const char *path, int32_t pid,
			struct function_table *table);

struct found_function {
	uint64_t offset, size;
	uint16_t machine;
	bool has_copies; /* that the compiler fitted to some of its callers */
	bool has_twins; /* other functions that share its code */
};

/* `name` is mangled or as a report shows it. */
struct error *elf_find_function(const char *path, const char *name, struct found_function *function)
	MUST_USE;
