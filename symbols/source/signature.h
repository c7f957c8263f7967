/* What a file's DWARF says of one function's arguments and result, and of its inlining. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SIGNATURE_ARGUMENTS_MAX = 16,
};

struct passed_value {
	enum {
		PASSED_UNKNOWN,
		PASSED_INTEGER,
		PASSED_POINTER,
		PASSED_OTHERWISE, /* absent, a real number, a structure, or after a structure */
		PASSED_ALTERED, /* the compiler may have dropped or moved it */
	} kind;
	int8_t size; /* in bytes, and negative if it is signed */
	uint8_t slot; /* its place among the arguments that go in general registers */
};

/* All zeros, without DWARF. */
struct signature {
	bool is_inlined; /* into some of its callers */
	bool is_altered; /* the compiler changed how it is called, so nothing below holds */
	struct passed_value arguments[SIGNATURE_ARGUMENTS_MAX], result;
};

struct elf_file;

/* `offset` is that of the function in the file, and `is_local` is its symbol's binding. */
struct signature read_signature(const struct elf_file *file, const char *path, uint64_t offset,
				bool is_local);
