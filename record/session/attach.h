/* Opens counters on tasks that are running, and that may start others meanwhile. */
#pragma once

#include "record/session/follow.h"

/* What may have been missed is added to `notes`. */
struct error *attach_to_tasks(struct follower *follower, struct target *target,
			      struct findings *notes) MUST_USE;
