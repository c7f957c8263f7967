/* What follows --every, checked against a recording. */
#pragma once

#include "query/replay/replay.h"

struct every_step {
	bool by_work;
	uint32_t event; /* whose count makes a row; by time, the first */
	uint64_t size; /* in that count, or in nanoseconds */
	uint64_t from_ns, to_ns; /* what the rows span, from the recording's start */
};

/* An error if that much time or work would make too many rows. */
struct error *check_row_count(const struct every_step *step, uint64_t whole) MUST_USE;
struct error *parse_every_step(const char *text, const struct replay *replay,
			       const struct filter *filter, struct every_step *step) MUST_USE;
