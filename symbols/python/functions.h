/*
 * Python's functions, from its code objects. Each gets a range of made-up addresses, one for each
 * stretch of bytecode on one line, so that it can be stored as generated code is. Equal functions
 * of different processes are one. All zeros is an empty set.
 */
#pragma once

#include "base/string_table.h"
#include "symbols/python/layout.h"

struct line_stretch {
	uint32_t end; /* in the bytecode's units of two bytes */
	uint32_t line;
};

struct python_function {
	uint64_t start;
	const char *name, *file; /* as in py::parse:/srv/app.py, and its last part */
	VECTOR(struct line_stretch) stretches;
};

struct python_functions {
	VECTOR(struct python_function) all;
	struct string_table definitions; /* numbered as `all` */
	byte_vector text;
};

void python_functions_deinit(struct python_functions *functions);

/*
 * That of the code object at `code`; NULL if there is none. `known` is the process's own, and
 * spares reading it again. The pointer holds until the next call.
 */
const struct python_function *python_function_of(struct python_functions *functions,
						 struct map *known,
						 const struct python_layout *layout,
						 struct remote_memory *memory, uint64_t code);
/* The address for that unit of its bytecode, or 0 if it has no such unit. */
uint64_t python_function_address(const struct python_function *function, int64_t unit);
