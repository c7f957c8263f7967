/* A call tree for people to read: its larger branches, drawn in text. */
#pragma once

#include "report/tables/lineup.h"

#define OUTLINE_CHARACTERS "|`- "

enum {
	/* A branch is shown if it has one part in this of any event. */
	OUTLINE_SHARE_DIVISOR = 200,
};

/* `lineup` holds the total. */
void line_up_tree(const struct profile *profile, struct lineup *lineup);
