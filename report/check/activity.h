/* When samples were taken, and when they were not. Its size does not grow with their number. */
#pragma once

#include "base/map.h"
#include "query/replay/replay.h"

enum {
	STRIP_CELLS_MAX = 60,
};

/* One event's samples on one CPU, over time. */
struct strip {
	uint32_t event;
	int32_t cpu;
	uint64_t samples[STRIP_CELLS_MAX];
};

/* The first ones are those of enum lost_records. */
enum trouble {
	TROUBLE_LOST_SAMPLES = LOST_SAMPLES,
	TROUBLE_LOST_EXITS = LOST_EXITS,
	TROUBLE_LOST_MAPS_AND_TASKS = LOST_MAPS_AND_TASKS,
	TROUBLE_LOST_SWITCHES = LOST_SWITCHES,
	TROUBLE_THROTTLED,
	TROUBLE_STALLED,
};

/* Troubles of one kind on one CPU, less than a cell apart. */
struct episode {
	enum trouble trouble;
	uint32_t event; /* that was throttled or stalled */
	int32_t cpu;
	uint64_t from_ns, to_ns; /* from the start */
	uint64_t amount; /* records lost, throttles, or nanoseconds stalled */
};

/* All zeros is an empty one. */
struct activity {
	uint64_t from_ns, to_ns; /* what the strips cover, from the start */
	size_t cells;
	VECTOR(struct strip) strips; /* by event, then CPU */
	VECTOR(struct episode) episodes; /* in time order */
};

/* `cells` is from 1 to STRIP_CELLS_MAX. */
struct error *activity_read(struct activity *activity, struct replay *replay,
			    const struct filter *filter, size_t cells) MUST_USE;
void activity_deinit(struct activity *activity);

uint64_t activity_cell_ns(const struct activity *activity);
/* A time outside the strips is in the nearest cell. */
size_t activity_cell_at(const struct activity *activity, uint64_t elapsed_ns);
