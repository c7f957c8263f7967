/*
 * Finds the files of a recording that perf made, perhaps long ago or elsewhere. Its processes are
 * gone, and those that have their ids now say nothing about them.
 */
#pragma once

#include "symbols/elf/mapped_file.h"

/* Where perf's build-id cache would keep `part` of that build: elf, debug, vdso or kallsyms. */
char *build_cache_path(const struct build_id *id, const char *part);

/* For a reader: opens that build under any root that roots.h tries, or else in that cache. */
bool recorded_file_open(struct mapped_file *file, const char *path, const struct build_id *id,
			int32_t pid) MUST_USE;

/* When this machine started, or later by the time that it has been suspended. */
uint64_t boot_unix_ns(void);
/* What happened at `time_ns` of perf's clock did not happen before this. 0 if nothing is known. */
uint64_t earliest_unix_ns(uint64_t time_ns, uint64_t ended_unix_ns);

/*
 * As mapped_file_open(). The recording was over by `ended_unix_ns`. `place` is where the file was
 * found, for the caller to free.
 */
const char *past_file_open(struct mapped_file *file, const struct mapping *mapping,
			   uint64_t ended_unix_ns, char **place);
