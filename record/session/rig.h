/* Every counter and ring of a session, laid out in the plan's way. */
#pragma once

#include "record/session/site.h"

struct rig {
	struct wiring wiring;
	VECTOR(struct site) sites;
	VECTOR(struct channel *) samples, side_bands, switches, wait_stacks; /* by CPU; not owned */
	VECTOR(struct event_total) ended; /* of the threads whose sites are closed */
	uint32_t halvings; /* of the rings, to fit the lock limit */
	bool counting;
};

void rig_init(struct rig *rig, const struct plan *plan, struct pump *pump);
void rig_deinit(struct rig *rig);

/*
 * Opens all, disabled, for `tasks` and their heirs, or for the target's CPUs; of WAY_PER_THREAD,
 * all but the groups. What was open is closed first. Rings shrink until they fit.
 */
struct error *rig_open(struct rig *rig, const id_vector *tasks) MUST_USE;
/* Of WAY_PER_THREAD. It counts at once if the rig does. A thread that is gone is no error. */
struct error *rig_add_thread(struct rig *rig, int32_t pid, int32_t tid) MUST_USE;
/* A thread that calls exec takes over the id of its process. */
void rig_rename_thread(struct rig *rig, int32_t old_tid, int32_t new_tid);
/* Closes the site of a thread that has ended, which its ring tells by hanging up. */
struct error *rig_end_thread(struct rig *rig, const struct channel *samples) MUST_USE;

/* The id of a counter that reports maps and tasks, or 0 if there is none. */
uint64_t rig_side_band_id(const struct rig *rig);
/* It returns the same. */
uint64_t rig_enable_side_band(const struct rig *rig);
void rig_enable(struct rig *rig, bool enabled);
void rig_sample_switches(const struct rig *rig, bool enabled);
void rig_drain(struct rig *rig);
/* Only the rings of maps, tasks and exits, without which later samples would be wrong too. */
void rig_drain_tasks(struct rig *rig);
/* Fills `totals`, one for each event, with the counts so far on `cpu` or ANY_CPU. */
struct error *rig_read(const struct rig *rig, int32_t cpu, struct event_total *totals) MUST_USE;
/* Once it is stopped: drains it, and tells the pump of last values and last losses. */
struct error *rig_conclude(struct rig *rig) MUST_USE;

/* Of a ring of samples, as opened. */
uint64_t rig_sample_pages(const struct rig *rig);
