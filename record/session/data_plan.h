/* What `record -d` adds to a plan. */
#pragma once

#include "record/session/plan.h"

/* After plan_settle(), and before the fields of tracepoints are declared. */
struct error *plan_data_addresses(struct plan *plan) MUST_USE;
/* Makes the side band report maps of data too, and mremap where that may be traced. */
void ask_for_data_maps(const struct plan *plan, struct perf_event_attr *side_band);
