/* Finds CPython in a running process. */
#pragma once

#include "symbols/python/layout.h"

/* What is known of each file, as a build runs the same few many times. All zeros is a new one. */
struct python_files {
	VECTOR(struct python_file) all;
	struct map by_stamp;
};

void python_files_deinit(struct python_files *files);

/* Whether its program holds CPython, or needs the library, which it may have yet to load. */
bool process_runs_python(struct python_files *files, int32_t pid);
/* Fills in the addresses, if it has CPython mapped. */
bool find_python_symbols(struct python_files *files, int32_t pid, uint64_t symbols[PYTHON_SYMBOLS]);
