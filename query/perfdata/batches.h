/* A file's records, unpacked and sorted on a second thread while the earlier ones are used. */
#pragma once

#include "query/perfdata/sorter.h"

struct record_user {
	void *context;
	/* `record` is NULL if it is malformed. Otherwise it may be changed, and holds for the call.
	 */
	struct error *(*use)(void *context, const struct sorted_record *sorted,
			     struct kernel_record *record);
	/*
	 * Work that `use` has put off, for worker 0 or 1 when it has time. The other may do the
	 * same meanwhile, or use samples, but no other records. False ends the reading.
	 */
	bool (*catch_up)(void *context, size_t worker);
};

/* Calls `use` on this thread for each record in turn, until the end or the first error. */
struct error *perf_use_records(const struct perf_file *file, struct perf_sorter *sorter,
			       struct record_user user) MUST_USE;
