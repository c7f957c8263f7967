/* Notes of work that is in no count. */
#pragma once

#include <sys/resource.h>

#include "record/session/follow.h"

/* Call it before the counters are opened, which later children inherit. */
void note_older_children(struct plan *plan);
void note_missed_threads(struct plan *plan, const struct follower *follower);
/* `usage` is the command's, or all zeros. */
void note_uncounted_time(struct plan *plan, const struct rusage *usage,
			 const struct summary *summary);
