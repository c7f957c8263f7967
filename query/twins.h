/* Functions of one file that have one name, such as two static ones called helper. */
#pragma once

#include "base/string_table.h"
#include "query/replay/replay.h"

enum {
	TWINS_MAX = 1024, /* any more of one name share a row */
};

/* All zeros is an empty one. */
struct twins {
	struct string_table names; /* each with its build's id */
	VECTOR(u64_vector) starts; /* for each name, in the order met */
	uint64_t recordings;
	u32_vector place_by_function; /* of the recording last met */
};

void twins_deinit(struct twins *twins);
/* Before a recording's functions are asked about. */
void twins_meet(struct twins *twins, const struct replay *replay);
/* Its place among those of its name, from 0. Equal in all recordings of its build. */
uint32_t twins_place(struct twins *twins, const struct replay *replay, uint32_t function);
