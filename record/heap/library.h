/* The sampler, which the program carries within it, as a file that a workload can preload. */
#pragma once

#include "base/error.h"

/* The caller frees `*path`. */
struct error *place_sampler(char **path) MUST_USE;
/* Where its stub lies in that file. */
uint64_t sampler_stub_offset(void);
