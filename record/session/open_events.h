/* Every counter and ring of a session, laid out as the plan's attach mode says. */
#pragma once

#include "record/session/attach_point.h"

struct open_events {
	struct open_context open_context;
	VECTOR(struct attach_point) points;
	VECTOR(struct channel *) samples, side_bands, switches, wait_stacks; /* by CPU; not owned */
	VECTOR(struct event_total) ended; /* of the threads whose attach points are closed */
	uint32_t halvings; /* of the rings, to fit the lock limit */
	bool counting, may_have_stragglers;
};

void open_events_init(struct open_events *open_events, const struct plan *plan, struct pump *pump);
void open_events_deinit(struct open_events *open_events);

/*
 * Opens all, disabled, for `tasks` and their heirs, or for the target's CPUs; of ATTACH_PER_THREAD,
 * all but the groups. What was open is closed first. Rings shrink until they fit.
 */
struct error *open_events_open(struct open_events *open_events, const id_vector *tasks) MUST_USE;
/*
 * Of ATTACH_PER_THREAD. It counts at once if the others do. A thread that is gone is no error, and
 * gets no ring. With `stops`, its samples stop it as the plan says.
 */
struct error *open_events_add_thread(struct open_events *open_events, int32_t pid, int32_t tid,
				     bool stops, const struct channel **samples) MUST_USE;
/* The ring of the thread that last had that id, or NULL. */
const struct channel *open_events_samples_of(const struct open_events *open_events, int32_t tid);
/* Of STOP_BY_ASYNC, for the thread with that ring. */
void open_events_allow_stops(const struct open_events *open_events, const struct channel *samples,
			     bool allowed);
/* A thread that calls exec takes over the id of its process. */
void open_events_rename_thread(struct open_events *open_events, int32_t old_tid, int32_t new_tid);
/* Closes the attach point of a thread that has ended, which its ring tells by hanging up. */
struct error *open_events_end_thread(struct open_events *open_events, const struct channel *samples)
	MUST_USE;

/* The id of a counter that reports maps and tasks, or 0 if there is none. */
uint64_t open_events_side_band_id(const struct open_events *open_events);
/* It returns the same. */
uint64_t open_events_enable_side_band(const struct open_events *open_events);
void open_events_enable(struct open_events *open_events, bool enabled);
/* A task that was being born at the last of those may have missed it, so it is told again. */
void open_events_catch_stragglers(struct open_events *open_events);
void open_events_sample_switches(const struct open_events *open_events, bool uninterruptible,
				 bool enabled);
void open_events_drain(struct open_events *open_events);
/* Only the rings of maps, tasks and exits, without which later samples would be wrong too. */
void open_events_drain_tasks(struct open_events *open_events);
/* Fills `totals`, one for each event, with the counts so far on `cpu` or ANY_CPU. */
struct error *open_events_read(const struct open_events *open_events, int32_t cpu,
			       struct event_total *totals) MUST_USE;
/* Once it is stopped: drains it, and tells the pump of last values and last losses. */
struct error *open_events_conclude(struct open_events *open_events) MUST_USE;

/* Of a ring of samples, as opened. */
uint64_t open_events_sample_pages(const struct open_events *open_events);
