/* Prints a recording's calls of one kind, one row each, as they ended. */
#pragma once

#include "base/terminal.h"
#include "script/layout.h"

struct error *print_calls(struct replay *replay, const struct layout *layout,
			  struct destination *destination) MUST_USE;
