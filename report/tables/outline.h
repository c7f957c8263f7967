/* A call tree for people to read: its larger branches, drawn in text. */
#pragma once

#include "report/tables/lineup.h"

#define OUTLINE_CHARACTERS "|`- ."
/* Before a name: calls between it and the row above had no room. */
#define OUTLINE_SKIP "... "

enum {
	/* A branch is shown if it has one part in this of any event. */
	OUTLINE_SHARE_DIVISOR = 200,
};

/* `lineup` holds the total. Past `rows_max`, the smallest branches and the longest chains fold. */
void line_up_tree(const struct profile *profile, size_t rows_max, struct lineup *lineup);
