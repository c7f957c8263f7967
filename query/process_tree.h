/* Each program that a process ran, with its counts, below the one that forked it or called exec. */
#pragma once

#include "query/query.h"

#define NOT_SEEN UINT64_MAX

struct process_row {
	const char *path; /* of its recording; NULL for the two rows that are no process */
	struct value pid, ppid, cmdline;
	const char *comm; /* the name under which it counted most, or NULL */
	uint64_t start_ns, duration_ns; /* the first from its recording's start; or NOT_SEEN */
	struct amount *amounts; /* its own, by event */
	uint64_t with_descendants; /* of the main event */
	uint32_t parent; /* its place in `all`, from 1; or 0 */
	uint32_t depth;
	bool is_other, is_shown;
	bool is_unseen; /* as of a row of a profile */
};

/* All zeros is an empty one. Its text lives in the profile. */
struct process_tree {
	struct profile *profile;
	VECTOR(struct process_row) all;
	struct map by_file_and_number;
	u32_vector order; /* of those to show: each before its children, the largest family first */
	uint64_t limit;
	struct arena arena;
};

void process_tree_deinit(struct process_tree *tree);

/* Makes the query gather processes as it fills the profile. It takes over the view's limit. */
struct error *process_tree_prepare(struct process_tree *tree, struct query *query,
				   struct profile *profile) MUST_USE;
/* Once the query is answered. The rows add up to the profile's total. */
void process_tree_finish(struct process_tree *tree);
