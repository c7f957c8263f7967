/* All that is opened at one place: a task on one CPU, a thread on any, or a whole CPU. */
#pragma once

#include "record/session/group.h"
#include "record/session/plan.h"

/* What the sites of a session share. */
struct wiring {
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
struct channel *wiring_add_channel(struct wiring *wiring, enum lost_records carries,
				   struct place place, uint64_t pages);
void wiring_remove_channel(struct wiring *wiring, struct channel *channel);

struct site {
	struct place place;
	int32_t pid; /* of a thread's own site, else UNKNOWN_ID */
	struct channel *samples; /* not owned */
	VECTOR(struct group) groups;
	struct group reference, side_band;
	struct group waits, wait_stacks; /* at a site of a whole CPU, the first may be wake-ups */
};

void site_deinit(struct site *site);

/* These open disabled. In their errors, ESRCH is a task that is gone and ENOMEM a ring too large.
 */
struct error *site_open_groups(struct site *site, struct wiring *wiring) MUST_USE;
struct error *site_open_side_band(struct site *site, struct wiring *wiring, struct channel *channel,
				  bool start_at_exec) MUST_USE;
/* `stacks` may be NULL. */
struct error *site_open_waits(struct site *site, struct wiring *wiring, struct channel *switches,
			      struct channel *stacks) MUST_USE;
struct error *site_open_wakings(struct site *site, struct wiring *wiring, struct channel *switches)
	MUST_USE;
/* For a failed channel_create(), from errno. */
struct error *ring_failure(void) RETURNS_ERROR;

void site_enable(const struct site *site, bool enabled);
/* Adds its counts so far to `totals`, one for each event. */
struct error *site_read(const struct site *site, const struct plan *plan,
			struct event_total *totals) MUST_USE;
/* Once it is stopped and drained: tells the pump of the last values, and counts the losses. */
struct error *site_conclude(const struct site *site, const struct wiring *wiring) MUST_USE;
