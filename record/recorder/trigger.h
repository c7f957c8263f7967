/*
 * --snapshot-over: decides when slow calls are worth a snapshot, and from when the past must be
 * kept for that to hold them whole. It runs on the sink's thread.
 */
#pragma once

#include "record/recorder/recorder.h"

struct trigger {
	const struct record_options *options;
	struct transcriber *transcriber;
	uint32_t kind; /* of the calls that count */
	uint64_t bound_ns, longest_ns;
	uint64_t snapshots, quiet_until_ns;
	struct {
		uint64_t calls, from_ns, longest_ns;
	} waiting; /* for a snapshot */
	/* The earliest beginning of an open call, in this period of time and in the one before. */
	uint64_t open_from_ns[2], period;
};

struct error *trigger_check_options(const struct record_options *options,
				    const struct description *description) MUST_USE;
/* The trigger must then stay in its place. */
void trigger_init(struct trigger *trigger, const struct record_options *options,
		  const struct description *description, struct transcriber *transcriber);
/* Before old rounds are dropped. */
void trigger_keep_calls(struct trigger *trigger, uint64_t time_ns);
bool trigger_is_due(const struct trigger *trigger, uint64_t time_ns);
/* At any snapshot: a sentence on the slow calls in it for the caller to free, or NULL. */
char *trigger_reset(struct trigger *trigger, uint64_t time_ns);
