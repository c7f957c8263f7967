/* A timeline for other viewers. docs/reference/outputs.md describes both formats. */
#pragma once

#include "base/output.h"
#include "query/timeline.h"

/* The Firefox Profiler's processed format. */
struct error *print_timeline_firefox(struct timeline *timeline, struct output *output) MUST_USE;
/* Chrome's trace events. */
struct error *print_timeline_trace(struct timeline *timeline, struct output *output) MUST_USE;

/* Nanoseconds in a unit of 10 to the power of `decimals` of them. `at` has twice DIGITS_ROOM. */
static inline char *put_scaled_ns(char *at, uint64_t ns, unsigned decimals, uint64_t unit_ns)
{
	at = put_decimal(at, ns / unit_ns);
	*at++ = '.';
	return put_digits(at, ns % unit_ns, decimals);
}
