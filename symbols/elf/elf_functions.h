/* The functions of an ELF file, by their offsets in it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct elf_file;
struct function_table;

/* Fills an empty table. `path` and `pid` (or 0) lead to the separate debug file. */
void elf_read_functions(const struct elf_file *file, const char *path, int32_t pid,
			struct function_table *table);
/* Faster, but the table is right only at those offsets, which are sorted. NULL is all. */
void elf_read_functions_at(const struct elf_file *file, const char *path, int32_t pid,
			   const u64_vector *offsets, struct function_table *table);

struct found_function {
	uint64_t offset, size;
	uint16_t machine;
	bool is_local;
	bool has_copies; /* that the compiler fitted to some of its callers */
	bool is_copy; /* of that kind itself */
	bool has_twins; /* other functions that share its code */
};

/* `name` is mangled or as a report shows it. */
struct error *elf_find_function(const char *path, const char *name, struct found_function *function)
	MUST_USE;
