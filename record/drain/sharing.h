/*
 * Between two records of maps or tasks, the samples of different rings do not depend on each
 * other. There, workers take a ring at a time, each for as long as its records are plain samples.
 * A sink with waits or calls is fed as turns.h says instead.
 */
#pragma once

#include "record/drain/merger.h"

/*
 * If the runs hold enough samples up to `horizon_ns`, it feeds those, leaves the runs in no order
 * and maybe used up, and sets `*shared`.
 */
struct error *share_samples(struct merger *merger, uint64_t horizon_ns, bool *shared) MUST_USE;
/* Before the sink's flush, so that the workers do that together too. */
void share_flush(struct merger *merger);
