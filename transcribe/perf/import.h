/* Turns a perf.data file into a recording. */
#pragma once

#include "format/perf/file.h"

struct error *import_perf_data(struct perf_file *file, int destination) MUST_USE;
