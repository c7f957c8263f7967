/*
 * Readouts as `perf script` prints samples, for the collapsers and viewers that read that. Each
 * event stands where a report places it, and adds up to its total.
 */
#pragma once

#include "base/output.h"
#include "script/layout.h"

/* Of `layout`, only the choice of events counts. Otherwise as script_print(). */
struct error *print_perf_text(struct replay *replay, const struct layout *layout,
			      struct output *output, struct findings *findings) MUST_USE;
