/* What to do about stacks that lack their outer callers. */
#pragma once

#include "format/records.h"

/* A clause that asks only for what the recording was not already made with. It is static. */
const char *advice_for_truncated_stacks(const struct description *description);
