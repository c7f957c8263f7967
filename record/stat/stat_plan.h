/* From the flags of stat to a settled plan. */
#pragma once

#include "base/clock.h"
#include "record/session/plan.h"
#include "record/stat/stat.h"

/* Below this, reading the counters takes most of the interval. */
#define INTERVAL_MIN_NS (100 * NS_PER_US)

struct error *plan_stat(struct plan *plan, const struct stat_options *options) MUST_USE;
