#include "query/lane.h"

#include "base/arithmetic.h"

enum {
	/* A hole of less than this part of a sample is the jitter between two clocks. */
	JITTER_DIVISOR = 8,
};

void lane_deinit(struct lane *lane)
{
	vector_deinit(&lane->owed);
}

void lane_owe(struct lane *lane, uint32_t stack, uint64_t length_ns, uint64_t time_ns, bool is_tail)
{
	if (lane->first_owed && lane->first_owed >= lane->owed.count / 2) {
		lane->owed.count -= lane->first_owed;
		memmove(lane->owed.items, lane->owed.items + lane->first_owed,
			lane->owed.count * sizeof(*lane->owed.items));
		lane->first_owed = 0;
	}
	uint64_t earliest_ns = is_tail && lane->end_ns ? 0 : subtract_or_zero(time_ns, length_ns);
	vector_push(&lane->owed, (struct running_time){ earliest_ns, length_ns, stack });
}

bool lane_next_owed(struct lane *lane, uint64_t until_ns, struct lane_piece *piece)
{
	if (lane->first_owed == lane->owed.count)
		return false;
	struct running_time *owed = &lane->owed.items[lane->first_owed];
	uint64_t hole_ns = subtract_or_zero(owed->earliest_ns, lane->end_ns);
	uint64_t from_ns = lane->end_ns && hole_ns < owed->length_ns / JITTER_DIVISOR
				   ? lane->end_ns
				   : lane->end_ns + hole_ns;
	if (from_ns >= until_ns)
		return false;
	uint64_t room_ns = until_ns - from_ns;
	*piece = lane_take(lane, owed->stack, from_ns, MIN(owed->length_ns, room_ns));
	owed->length_ns = subtract_or_zero(owed->length_ns, room_ns);
	owed->earliest_ns = 0;
	lane->first_owed += !owed->length_ns;
	return true;
}

struct lane_piece lane_take(struct lane *lane, uint32_t stack, uint64_t from_ns, uint64_t length_ns)
{
	from_ns = MAX(from_ns, lane->end_ns);
	lane->end_ns = from_ns + MIN(length_ns, UINT64_MAX - from_ns);
	return (struct lane_piece){ from_ns, lane->end_ns, stack };
}
