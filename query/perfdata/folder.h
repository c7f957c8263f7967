/* `perf record --threads` writes a folder: `data` describes it, and data.0 and on hold samples. */
#pragma once

#include "query/perfdata/file.h"

/* The file `data` if the folder is perf's; else -1. */
int perf_folder_open_main(const char *folder);
/* Adds the other parts, if the file has any. `path` is the folder or the file in it. */
struct error *perf_folder_add_parts(struct perf_file *file, const char *path) MUST_USE;
