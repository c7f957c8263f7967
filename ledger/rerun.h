/* The command line that would make a recording again, with something changed. */
#pragma once

#include "format/records.h"

struct rerun {
	const char *flags; /* to add, or NULL */
	bool members_sample; /* leave out :S */
	bool with_kernel; /* leave out :u, and run as root */
	bool clock_leads; /* put task-clock first in each group that no clock leads */
	bool halved; /* keep only the first half of the events */
};

/* The caller frees it. A recording holds its events' names, but not their terms. */
char *rerun_command(const struct description *description, const struct rerun *change);
