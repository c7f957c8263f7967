/* The single waits that took longest, which sums cannot tell. */
#pragma once

#include "query/cursor.h"
#include "query/query.h"

/*
 * `wait` has its rank, its stretch and its cuts, and no more. One that is in pieces comes again
 * with each of them, with the same start and a greater length.
 */
typedef void wait_visitor(void *context, const struct row_ref *ref, struct long_wait wait);
struct error *visit_waits(const struct source *source, wait_visitor *visit, void *context) MUST_USE;

/* Merges those of one more recording into the profile's. `wanted` is as in a query. */
struct error *longest_waits_add(struct profile *profile, const struct source *source,
				uint32_t wanted) MUST_USE;
