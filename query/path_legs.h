/* Which thread the critical path was in, and when. */
#pragma once

#include "query/replay/replay.h"

/* Times are from the start of the recording. */
struct path_leg {
	uint64_t from_ns, to_ns;
	int32_t tid;
};

typedef VECTOR(struct path_leg) path_legs;

/* By thread and then by time, with those that touch joined. None if no path was traced. */
struct error *list_path_legs(const struct replay *replay, path_legs *legs) MUST_USE;
