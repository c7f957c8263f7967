/*
 * A target that is being measured, as a dataset in which recent samples weigh most. A recorder in a
 * process of its own sends a live stream, and keeps the recent past for saving.
 */
#pragma once

#include "query/dataset.h"
#include "record/recorder/recorder.h"

struct live;

/* With `is_quiet`, the command gets no terminal. `notice` hears the recorder until it has begun. */
struct error *live_create(const struct record_options *options, uint64_t update_ns, bool is_quiet,
			  void (*notice)(const char *text), struct live **result) MUST_USE;
/* It ends the recorder, and a command that still runs. */
void live_destroy(struct live *live);
DEFINE_AUTO_DESTROY(live)

struct dataset *live_dataset(const struct live *live);
/* Readable when there is more to take; -1 once the target has ended. */
int live_fd(const struct live *live);
/* Waits for the next round. The dataset changes only when an update is due. */
struct error *live_take(struct live *live, bool *updated) MUST_USE;
/* The events' rates since the last update, and what else there is to say. */
const char *live_status(struct live *live);
/* Once it has ended: as record's. */
int live_exit_status(const struct live *live);

/* Or goes on. What happens meanwhile is left out. */
void live_freeze(struct live *live);
void live_save(struct live *live);
/* The same snapshot, but in memory. It overwrites the last, which nothing may still be reading. */
bool live_ask_for_past(struct live *live);
/* By which this process can open that, once live_take() has found it whole; or NULL. */
const char *live_past_path(const struct live *live);
/* The last file that was saved, or NULL. */
const char *live_saved_path(const struct live *live);
