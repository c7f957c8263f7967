/* What `record` samples, given what was typed and what the machine has. */
#pragma once

#include "record/recorder/recorder.h"
#include "record/session/plan.h"

/* Fills, tries and settles the plan. */
struct error *plan_recording(struct plan *plan, const struct record_options *options) MUST_USE;
