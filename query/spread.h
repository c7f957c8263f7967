/* Shares each wait out among the rows of time that it lasted through. It is stored at its end. */
#pragma once

#include "base/map.h"
#include "query/replay/replay.h"

/* All zeros holds no waits. */
struct spread {
	uint64_t step_ns;
	struct map by_row; /* with the event, to a change */
	VECTOR(struct spread_change) changes;
	u64_vector covering; /* by event: the waits that last through the row at hand */
};

/* Rows begin at `from_ns` after the recording's start. It reads every block of waits. */
struct error *spread_read(struct spread *spread, const struct replay *replay,
			  const struct filter *filter, uint64_t from_ns, uint64_t step_ns) MUST_USE;
void spread_deinit(struct spread *spread);

/* The event's time in a row. Ask for each row once, in order. */
uint64_t spread_take(struct spread *spread, uint64_t row, uint32_t event);
