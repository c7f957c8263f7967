/* Tasks whose heap cannot be seen leave empty gaps in a recording, so that they never show 0. */
#pragma once

#include "query/answer.h"

/*
 * Spreads the mark from those gaps to all the leaves of their tasks. If nothing else was seen, the
 * heap's events become unavailable.
 */
void unseen_mark(struct answer *answer);
