/* What this machine lets this user do, found by trying. */
#pragma once

#include "base/arena.h"

enum ability_id {
	CAN_OPEN_EVENTS,
	CAN_COUNT_HARDWARE,
	CAN_SAMPLE_HARDWARE,
	CAN_SAMPLE_PRECISELY,
	CAN_READ_GROUPS,
	CAN_RECORD_EXITS,
	CAN_COUNT_LOSSES,
	CAN_FOLLOW_THREADS,
	CAN_COUNT_KERNEL,
	CAN_NAME_KERNEL,
	CAN_COUNT_CPUS,
	ABILITIES,
};

struct ability {
	const char *name;
	bool present;
	const char *detail; /* how much of it; or what its lack means, and the remedy */
};

/* Fills all ABILITIES. Their text lives in `arena`. It forks, so call it before threads. */
void find_abilities(struct arena *arena, struct ability *abilities);
