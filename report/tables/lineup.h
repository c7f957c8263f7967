/* The lines of a text report, in the order shown. */
#pragma once

#include "base/terminal.h"
#include "query/profile.h"

struct entry {
	const struct profile_row *row; /* NULL for a line with no counts */
	const char *text; /* the branches before its name in a tree, or a line of source */
	enum style style; /* of a line of source */
	uint32_t line; /* its number, or 0 */
	bool repeats; /* in a tree, it has the figures of the row above, which are not shown again
		       */
	uint64_t hidden; /* the main event's count in callees that are not shown */
};

/* The total comes first. */
struct lineup {
	VECTOR(struct entry) entries;
	struct arena arena;
	bool hides;
};

static inline void lineup_deinit(struct lineup *lineup)
{
	vector_deinit(&lineup->entries);
	arena_deinit(&lineup->arena);
}
