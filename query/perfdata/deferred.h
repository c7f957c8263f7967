/* Joins samples with the user frames that the kernel wrote later, on its way back to user mode. */
#pragma once

#include "base/string_table.h"
#include "query/perfdata/sorter.h"

/* All zeros but for `file`, which must outlive it. */
struct deferred_chains {
	const struct perf_file *file;
	struct perf_sorter *ahead; /* a second reading, begun when the first chain is wanted */
	struct map by_cookie; /* to a number in `chains` */
	struct map last_by_thread; /* to a place in `last_cookies` */
	VECTOR(uint64_t) last_cookies;
	struct string_table chains; /* each is its length, then its addresses */
	VECTOR(uint64_t) joined;
};

void deferred_chains_deinit(struct deferred_chains *deferred);

/*
 * Takes every record, in time order. A sample's chain is completed, and holds until the next call.
 * Where the file lacks the rest, the chain still ends with CONTEXT_USER_DEFERRED and its cookie.
 */
struct error *deferred_chains_join(struct deferred_chains *deferred, struct kernel_record *record)
	MUST_USE;
