/* All that is opened at one place: a task on one CPU, a thread on any, or a whole CPU. */
#pragma once

#include "record/session/group.h"
#include "record/session/plan.h"

/* What the attach points of a session share. */
struct open_context {
	const struct plan *plan;
	struct pump *pump; /* NULL if there are no records */
	struct sleepers *sleepers; /* where waits are measured */
	uint64_t waits_id; /* of a counter for them, in whose name records can be made */
	VECTOR(struct channel *) channels; /* all that are open; owned */
	uint32_t channels_made, instances_made;
	uint64_t exits_pages; /* 0 if tasks are to write no last values */
	bool start_at_exec;
};

/* NULL with errno set. */
struct channel *open_context_add_channel(struct open_context *open_context,
					 enum lost_records carries, struct place place,
					 uint64_t pages);
void open_context_remove_channel(struct open_context *open_context, struct channel *channel);

struct attach_point {
	struct place place;
	int32_t pid; /* of a thread's own attach point, else UNKNOWN_ID */
	int32_t former_tid; /* if an exec gave that thread the id of its process; else 0 */
	struct channel *samples; /* not owned */
	bool stops; /* its samples stop its thread, as far as they can */
	VECTOR(struct group) groups;
	VECTOR(struct group) samplers; /* each a lone copy of a member, which samples for it */
	struct group reference, side_band;
	struct group waits; /* task switches or, on a whole CPU, perhaps wake-ups */
	struct group wait_stacks, kernel_waits, syscall_details, heap_stacks;
};

void attach_point_deinit(struct attach_point *point);

/* These open disabled. In their errors, ESRCH is a task that is gone and ENOMEM a ring too large.
 */
struct error *attach_point_open_groups(struct attach_point *point,
				       struct open_context *open_context) MUST_USE;
struct error *attach_point_open_side_band(struct attach_point *point,
					  struct open_context *open_context,
					  struct channel *channel, bool start_at_exec) MUST_USE;
/* `stacks` may be NULL. */
struct error *attach_point_open_waits(struct attach_point *point, struct open_context *open_context,
				      struct channel *switches, struct channel *stacks) MUST_USE;
struct error *attach_point_open_wakings(struct attach_point *point,
					struct open_context *open_context, struct channel *switches)
	MUST_USE;
/* For a failed channel_create(), from errno. */
struct error *ring_failure(void) RETURNS_ERROR;

void attach_point_enable(const struct attach_point *point, bool enabled);
/* The same for its events alone, without what watches waits, calls or the heap. */
void attach_point_enable_counts(const struct attach_point *point, bool enabled);
/* Adds its counts so far to `totals`, one for each event. */
struct error *attach_point_read(const struct attach_point *point, const struct plan *plan,
				struct event_total *totals) MUST_USE;
/* Once it is stopped and drained: tells the pump of the last values, and counts the losses. */
struct error *attach_point_conclude(const struct attach_point *point,
				    const struct open_context *open_context) MUST_USE;
