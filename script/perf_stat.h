/* The output of `perf stat record`, as rows of intervals and their total. */
#pragma once

#include "base/terminal.h"
#include "query/perfdata/file.h"
#include "script/layout.h"

struct perf_stat;

/* The first three must outlive it. `destination` need not be open before perf_stat_print(). */
struct error *perf_stat_create(const struct perf_file *file, const struct script_request *request,
			       struct destination *destination, struct perf_stat **result) MUST_USE;
void perf_stat_destroy(struct perf_stat *stat);
DEFINE_AUTO_DESTROY(perf_stat)

/* Adds to `findings` what a reader should know. It stops at once if the output fails. */
struct error *perf_stat_print(struct perf_stat *stat, struct findings *findings) MUST_USE;
bool perf_stat_is_whole(const struct perf_stat *stat);
