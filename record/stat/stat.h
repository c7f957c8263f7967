/* Counts a target, and prints totals or live intervals. */
#pragma once

#include "record/session/metric_plan.h"
#include "script/intervals/interval.h"

/* As typed. All zeros is the defaults. */
struct stat_options {
	struct target_options target;
	string_vector events, metrics;
	struct set_options sets;
	const char *interval, *work; /* -I and -E */
	const char *output, *separator;
	enum interval_format format;
	uint64_t runs;
	bool per_cpu, detailed, off_cpu;
};

void stat_options_deinit(struct stat_options *options);

/* Either may be NULL. */
struct stat_listener {
	void (*notice)(const char *text);
	void (*findings)(const struct findings *findings);
	void (*next)(const char *command); /* last of all, and only after text on a terminal */
};

struct error *stat_target(const struct stat_options *options, const struct stat_listener *listener,
			  int *status) MUST_USE;
