/* The periods that events get when none is asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * For a clock, or else for the hardware event with this name or spelling. On the worst workload it
 * keeps to a quarter of kernel.perf_event_max_sample_rate, as that stands now.
 */
uint64_t safe_period(const char *spelling, bool clock);
