/*
 * The event peak-bytes: what was live when most was. Its blocks are those of live-bytes, less the
 * rows after that moment and those of processes that had ended by then.
 */
#pragma once

#include "query/replay/replay.h"

/* When a recording is opened. One without live-bytes gains nothing. */
struct error *replay_add_peak(struct replay *replay) MUST_USE;
/* From now on, the peak is that of the times and tasks which the filter passes. It may be NULL. */
struct error *replay_find_peak(struct replay *replay, const struct filter *filter) MUST_USE;
bool is_peak_event(const struct replay *replay, uint32_t event);
/* `block` was loaded as one of live-bytes. */
void make_peak_rows(const struct replay *replay, struct block *block);
