/* What this kernel lets this user do. It is tried, since vendors backport. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Only x86's drivers read precise_ip. The others accept any level, and sample as always. */
#if defined(__x86_64__) || defined(__i386__)
#define DRIVER_HEEDS_PRECISION true
#else
#define DRIVER_HEEDS_PRECISION false
#endif

struct features {
	bool kernel_mode; /* this user may count in the kernel */
	bool lost_counts; /* read() gives the number of records lost: Linux 6.0 */
	bool build_ids; /* in map records: Linux 5.12 */
	bool inherited_reads; /* inherited samples may hold counter values: Linux 6.12 */
};

/* An error if no event at all can be opened. */
struct error *probe_features(struct features *features) MUST_USE;
/* Whether a task writes its last values at exit: Linux 6.19. It forks, so call it before threads.
 */
bool probe_exit_records(void);
/*
 * Whether, of two software events that sample at one moment, the second's sample gets the id of the
 * first: from Linux 6.3 until it was mended. It needs `kernel_mode`.
 */
bool probe_mixed_samples(void);
