/* Prints a recording's readouts, one row each. */
#pragma once

#include "base/terminal.h"
#include "query/replay/replay.h"
#include "script/layout.h"

/*
 * Adds to `findings` what a reader should know. It stops at once if the output fails, which
 * destination_close() then reports.
 */
struct error *script_print(struct replay *replay, struct layout *layout,
			   struct destination *destination, struct findings *findings) MUST_USE;
