/* Where a recording goes: one file, a series of them, or the last seconds when they are asked for.
 */
#pragma once

#include "record/recorder/output_file.h"
#include "record/recorder/recorder.h"

struct parts {
	const struct record_options *options;
	const struct record_listener *listener;
	struct output_file file; /* the one being written */
	struct output_file renewed; /* with --last, the one that is to replace it */
	uint64_t every_ns, every_bytes; /* of --switch-output; 0 if it does not go by that */
	char *stem; /* FILE, of FILE.1 */
	uint64_t first_number, number; /* of those that this run made; 0 for none */
};

/* parts_deinit() is safe after an error too. */
struct error *parts_init(struct parts *parts, const struct record_options *options,
			 const struct record_listener *listener) MUST_USE;
void parts_deinit(struct parts *parts);

struct writer_plan parts_writer_plan(struct parts *parts);
/* Ends a file of --switch-output, or takes a snapshot. A failed snapshot is only a notice. */
struct error *parts_rotate(struct parts *parts, struct transcriber *transcriber,
			   const struct summary *so_far) MUST_USE;
/* "run.data.1 to run.data.5". The caller frees it. */
char *parts_name(const struct parts *parts);
