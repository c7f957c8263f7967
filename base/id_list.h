/* Lists of pids or CPUs, such as 1,2,5-7. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct id_range {
	int32_t first, last;
};

typedef VECTOR(struct id_range) id_ranges;

/* Adds to `ranges`. Spaces may stand for commas. */
struct error *parse_id_list(const char *text, id_ranges *ranges) MUST_USE;
/* The same for each value of a flag that may repeat. */
struct error *parse_id_lists(const char *flag, const string_vector *texts, id_ranges *ranges)
	MUST_USE;
bool id_ranges_hold(const id_ranges *ranges, int32_t id);
