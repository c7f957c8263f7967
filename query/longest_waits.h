/* The single waits that took longest, which sums cannot tell. */
#pragma once

#include "query/query.h"

/* Merges those of one more recording into the profile's. `wanted` is as in a query. */
struct error *longest_waits_add(struct profile *profile, const struct source *source,
				uint32_t wanted) MUST_USE;
