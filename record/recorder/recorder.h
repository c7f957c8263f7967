/* Samples a target into a file. */
#pragma once

#include "ledger/transcribe/transcriber.h"
#include "record/session/metric_plan.h"

/* As typed. All zeros is the defaults. */
struct record_options {
	struct target_options target;
	string_vector events;
	struct set_options sets;
	const char *count, *frequency, *output;
	/* If set, the file's path, by a way that cannot be redirected. `output` is then its name.
	 */
	const char *held_output;
	enum call_graph call_graph;
	uint32_t stack_bytes; /* to copy for DWARF: a multiple of 8, or 0 for the default */
	const char *ring_size;
	uint64_t batch, round; /* as in the description */
	bool regions, data_addresses;
	const char *syscalls; /* the names of those to trace, "" for all, or NULL */
	string_vector probed; /* each --region */
	uint64_t last_ns, snapshot_over_ns, workers;
	const char *switch_output; /* a duration, a size, "signal" or ""; NULL for one file */
	int live_fd; /* unless 0: the recording goes there as it is made, and only snapshots to
			files */
	bool no_switch_cut, no_buffering, off_cpu, runtimes;
};

void record_options_deinit(struct record_options *options);

/* How the recorder speaks to its user. Each may be NULL. */
struct record_listener {
	void (*notice)(const char *text);
	void (*finished)(const struct record_options *options, const char *path,
			 const struct transcript *transcript, bool wanted_cpu);
	void (*saved)(const char *path); /* a snapshot is whole; NULL if in `scratch` */
	int (*scratch)(void); /* an empty file for this snapshot in place of FILE.N, or NO_FD */
};

/* Once in a process: see struct session. `*status` is as of session_status(). */
struct error *record(const struct record_options *options, const struct record_listener *listener,
		     int *status) MUST_USE;
