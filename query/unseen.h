/* Tasks whose heap cannot be seen leave empty gaps in a recording, so that they never show 0. */
#pragma once

#include "query/answer.h"

/* Adds the number of each process that has such a gap, as the first half of a key. */
void unseen_find_processes(const struct sums *sums, struct map *processes);
/*
 * Spreads the mark from those gaps to all the leaves of their tasks. If nothing else was seen, the
 * heap's events become unavailable.
 */
void unseen_mark(struct answer *answer);
/* Once it has its sums. Unless it is of tasks, a row with counts of the heap keeps its margins. */
void unseen_settle_row(const struct profile *profile, struct profile_row *row);
