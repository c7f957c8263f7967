/* Counts and durations, as people type them and as people read them. */
#pragma once

#include "base/error.h"

/* 2000000, 2M, 2e6, 1.5k, 2_000_000. Letter case and spaces make no difference. */
struct error *parse_count(const char *text, uint64_t *count) MUST_USE;
/* 500us, 0.5ms, 2s, 1min. A bare number is in units of `bare_ns`; 0 refuses any but zero. */
struct error *parse_duration(const char *text, uint64_t bare_ns, uint64_t *ns) MUST_USE;
/* Sets one of the two. As in perf, 100M is 100 * 2^20 bytes and 100m is minutes. */
struct error *parse_size_or_duration(const char *text, uint64_t *bytes, uint64_t *ns) MUST_USE;

/* Returned by value, so that a call can stand among the arguments of printf. */
struct short_text {
	char text[32];
};

struct short_text format_duration(uint64_t ns); /* 1.25 ms */
struct short_text format_count(uint64_t count); /* 1,234,567 */
struct short_text format_size(uint64_t bytes); /* 12.3 kB */
/* SIGSEGV, or "signal 40" for one that has no name. */
struct short_text format_signal(int number);
