/*
 * Lays the time of one thread end to end, with no overlap. A wait keeps its stretch. The running
 * time of a sample goes before that sample, back to the last wait or piece, and what finds no room
 * there goes into the next time between waits. So each stack gets exactly its count.
 */
#pragma once

#include "base/vector.h"

/* All times are nanoseconds from the recording's start. */
struct lane_piece {
	uint64_t from_ns, to_ns;
	uint32_t stack;
};

struct running_time {
	uint64_t earliest_ns, length_ns;
	uint32_t stack;
};

/* All zeros is an empty one. */
struct lane {
	uint64_t end_ns; /* of the last piece */
	VECTOR(struct running_time) owed;
	size_t first_owed;
};

void lane_deinit(struct lane *lane);

/* Time that the thread ran before `time_ns`. A tail may be read long after it was counted. */
void lane_owe(struct lane *lane, uint32_t stack, uint64_t length_ns, uint64_t time_ns,
	      bool is_tail);
/* The next piece of what is owed, unless none fits before `until_ns`. */
bool lane_next_owed(struct lane *lane, uint64_t until_ns, struct lane_piece *piece);
/* A piece in one part, at that time or as soon after it as the lane is free. */
struct lane_piece lane_take(struct lane *lane, uint32_t stack, uint64_t from_ns,
			    uint64_t length_ns);
