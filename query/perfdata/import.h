/* Turns a perf.data file into a recording. */
#pragma once

#include "query/perfdata/file.h"

struct error *import_perf_data(struct perf_file *file, int destination) MUST_USE;
