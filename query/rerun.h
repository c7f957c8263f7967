/* The command line that would make a recording again, with something changed. */
#pragma once

#include "format/records.h"

struct rerun {
	const char *flags; /* to add, or NULL */
	bool default_periods; /* leave out those that were given */
	uint64_t period; /* for the first leader, unless 0 */
	bool members_sample; /* leave out :S */
	bool with_kernel; /* leave out :u, and run as root */
	bool clock_leads; /* put task-clock first in each group that no clock leads */
	bool halved; /* keep only the first half of the events */
	bool brief; /* write COMMAND for a long one */
};

/* Whether the event takes no samples because of :S, rather than because it cannot. */
bool is_silenced_member(const struct event *event);
/* Intel's shares of slots count only in a group that another event samples. */
bool is_never_sampled(const char *name);
/* The number of the first event that -M added, or that of all. False if its flags are unknown. */
bool find_set_events(const struct description *description, uint32_t *first);

/* The caller frees it. NULL if it is to be `halved`, and one set is all that it has. */
char *rerun_command(const struct description *description, const struct rerun *change);
/*
 * What to do about a run that mostly waited, or NULL for any other. `wanted_cpu`: its threads were
 * mostly ready to run. The caller frees it.
 */
char *hint_at_waits(const struct description *description, const struct summary *summary,
		    bool wanted_cpu);
