/* The periods that events get when none is asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/*
	 * Of all primes from 0.93 to 1.25 ms, it spreads 100 to 3,000 samples most evenly over the
	 * rounds of loops with a round pace from 50 us to 20 ms, frame and audio rates included.
	 */
	CLOCK_PERIOD_NS = 1086703,
};

/*
 * For a clock, or else for the hardware event with this name or spelling. On the worst workload it
 * keeps to a quarter of kernel.perf_event_max_sample_rate, as that stands now.
 */
uint64_t safe_period(const char *spelling, bool clock);
