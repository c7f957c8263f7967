/* The lines of a text report, in the order shown. */
#pragma once

#include "base/terminal.h"
#include "query/profile.h"

struct entry {
	const struct profile_row *row;
	const char *text; /* the branches before its name in a tree */
	bool repeats; /* in a tree, its figures are those of the row above, and so are blank */
	uint64_t hidden; /* the main event's count in callees that are not shown */
};

/* The total comes first. */
struct lineup {
	VECTOR(struct entry) entries;
	struct arena arena;
	bool hides;
	size_t left_out; /* rows that had no room */
};

static inline void lineup_deinit(struct lineup *lineup)
{
	vector_deinit(&lineup->entries);
	arena_deinit(&lineup->arena);
}
