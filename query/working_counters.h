/*
 * A hardware counter at exactly 0 may be one that does not count on its machine. Among several
 * recordings that can often be ruled out: where it moved in one, its 0 in the others is true.
 */
#pragma once

#include "base/string_table.h"
#include "query/replay/replay.h"

/* All zeros has no recordings. */
struct working_counters {
	string_vector paths; /* the caller adds them, and owns the texts */
	struct string_table keys; /* each a machine and an event; those that moved come first */
	size_t paths_read, moved_count;
};

void working_counters_deinit(struct working_counters *counters);
/* Call it before `replay` is read. The other recordings are opened only if it has such a 0. */
void working_counters_confirm(struct working_counters *counters, struct replay *replay);
