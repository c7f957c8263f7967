#include "ledger/transcribe/overlap.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/clock.h"

enum {
	/* A larger difference has another cause, such as a thread whose run was not seen. */
	EACH_NS_MAX = 10 * NS_PER_US,
};

void overlap_begin_run(struct overlap *overlap, uint64_t *since_ns, uint64_t time_ns)
{
	if (*since_ns)
		return;
	*since_ns = time_ns;
	overlap->ends_less_starts_ns -= time_ns;
	overlap->running++;
}

void overlap_end_run(struct overlap *overlap, uint64_t *since_ns, uint64_t time_ns)
{
	if (!*since_ns)
		return;
	*since_ns = 0;
	overlap->ends_less_starts_ns += time_ns;
	overlap->running--;
	overlap->runs++;
}

void overlap_read_clock(struct overlap *overlap, uint64_t time_ns, uint64_t clock_ns)
{
	uint64_t excess_ns = clock_ns - overlap->ends_less_starts_ns - overlap->running * time_ns;
	int64_t more_ns = (int64_t)(excess_ns - overlap->excess_ns);
	int64_t runs = (int64_t)(overlap->runs - overlap->runs_at_reading);
	if (overlap->is_comparable && llabs(more_ns) < runs * EACH_NS_MAX) {
		overlap->owed_ns += more_ns;
		overlap->each_ns = more_ns > 0 ? (uint64_t)(more_ns / runs) : overlap->each_ns;
	}
	overlap->excess_ns = excess_ns;
	overlap->runs_at_reading = overlap->runs;
	overlap->is_comparable = true;
}

/* With a whole run's part from each end, what is owed is soon made up. */
uint64_t overlap_take(struct overlap *overlap, uint64_t length_ns)
{
	uint64_t owed_ns = (uint64_t)MAX(overlap->owed_ns, 0);
	uint64_t taken_ns = MIN(MIN(overlap->each_ns, length_ns / 2), owed_ns);
	overlap->owed_ns -= (int64_t)taken_ns;
	return taken_ns;
}
