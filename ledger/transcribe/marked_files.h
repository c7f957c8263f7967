/*
 * Finds the files that are built with leadsamp_region.h among those that a workload maps, and names
 * each whose markers do not reach the recorder. Its calls would be missing with no sign.
 */
#pragma once

#include "ledger/account/findings.h"
#include "ledger/transcribe/boundaries.h"
#include "symbols/namer.h"

/* All zeros looks for nothing. */
struct marked_files {
	const struct watched_stubs *stubs;
	VECTOR(struct marked_file) by_object;
	VECTOR(struct borrower) borrowers; /* files that have yet to map the lent stub */
	struct findings unseen; /* for the caller to take */
};

void marked_files_deinit(struct marked_files *files);

/* After namer_map(), which gave the object. */
void marked_files_map(struct marked_files *files, struct namer *namer,
		      const struct mapping *mapping, uint32_t object);
/* The process's program has ended; with UNKNOWN_ID, any that was mapped before that time. */
void marked_files_settle(struct marked_files *files, const struct namer *namer, int32_t pid,
			 uint64_t before_ns);
/* Records of maps were lost, and the stub's may be among them. */
void marked_files_forget(struct marked_files *files);
