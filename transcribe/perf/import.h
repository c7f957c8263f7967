/* Turns a perf.data file into a recording. */
#pragma once

#include "base/error.h"

/* `source` is a regular file that starts with perf's magic. */
struct error *import_perf_data(int source, int destination) MUST_USE;
