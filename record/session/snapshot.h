/* The names and maps of tasks that were running before the kernel began to report them. */
#pragma once

#include "record/drain/pump.h"
#include "record/session/plan.h"

/* Makes the records that the side band `id` would have written at `time_ns`. */
void snapshot_target(const struct plan *plan, uint64_t id, uint64_t time_ns, struct pump *pump);
