/* The periods that events get when none is asked for. */
#pragma once

#include "record/events/event_list.h"

enum {
	/*
	 * Of all primes from 0.93 to 1.25 ms, it spreads 100 to 3,000 samples most evenly over the
	 * rounds of loops with a round pace from 50 us to 20 ms, frame and audio rates included.
	 */
	CLOCK_PERIOD_NS = 1086703,
	/* The same among those from 2.6 to 3 ms, for a list that samples sparingly. */
	SPARING_CLOCK_PERIOD_NS = 2977441,
};

/*
 * For a clock, or else for the hardware event with this name or spelling. On the worst workload it
 * keeps to a quarter of kernel.perf_event_max_sample_rate, as that stands now.
 */
uint64_t safe_period(const char *spelling, bool clock);

/* The least that keeps a clock to that quarter. */
uint64_t shortest_safe_period_ns(void);

/* Marks the members of this group whose periods vary only if the kernel's tick reaches them. */
void mark_tick_needs(struct event_list *list, uint32_t leader);

/* The samples a second that a busy CPU may give. It is 0 for a default that keeps them few. */
uint64_t dense_sample_hz(const struct event_spec *event);
