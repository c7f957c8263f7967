/*
 * The rule for members that sample themselves. Such a member is counted twice over: by its
 * leader's readouts, which tell when and in which task, and by its own, which tell in which code.
 * Both cut up the same running count, so laying one over the other gives each unit of it a time, a
 * task and a stack. That is done before any filter or grouping, which thus cannot move a count.
 */
#pragma once

#include "query/replay/replay.h"

static inline bool is_sampling_member(const struct description *description, uint32_t event)
{
	return !event_leads(description, event) && event_placed_by(description, event) == event;
}

/* Whether the group of `event` has any such member. */
bool group_has_sampling_members(const struct description *description, uint32_t event);

/* Whether it ends in mid-run, so that each of a member's two counts stops at its last readout. */
static inline bool has_open_ends(const struct replay *replay)
{
	return replay_description(replay)->is_part || !replay_status(replay)->ended;
}

/*
 * Whether the leaders' readouts can serve. They cannot while a recording is still arriving, where
 * they run on across task switches, or where a rare leader may have stopped long before an open
 * end. A member's own readouts then stand as they are.
 */
bool members_can_follow_leaders(const struct replay *replay);

/*
 * Times are told apart only as finely as the settled filter and slices of `slice_ns`, unless that
 * is 0, need. So memory grows with tasks and slices, and not with readouts.
 */
struct members *members_create(const struct replay *replay, const struct filter *filter,
			       uint64_t slice_ns);
void members_destroy(struct members *members);
DEFINE_AUTO_DESTROY(members)

/* These three come in this order. Blocks are as stored, and each event's in file order. */
void members_note_leader(struct members *members, const struct block *block);
/* Gives a member's rows their tasks and times. A row may be cut into several. */
void members_place(struct members *members, struct block *block);
/* Fills `block` with what the leader read of `event` and no sample holds: gaps and tails. */
void members_place_rest(struct members *members, uint32_t event, struct block *block);

/* How a member's two counts differ. */
struct member_fit {
	uint64_t mismatch; /* what only one of them holds */
	uint64_t overrun; /* what tasks have beyond the last readouts of theirs by the leader */
};

/* After those three. */
struct member_fit members_fit(const struct members *members, uint32_t event);
