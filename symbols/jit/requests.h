/* For --runtimes: when a JVM is asked for its map, and the end of maps that only we wanted. */
#pragma once

#include "symbols/jit/hits.h"
#include "symbols/jit/jvm.h"

/* All zeros is a recording without that flag. */
struct jit_policy {
	bool asks;
	unsigned flagged; /* a bit for each runtime that the environment tells to write a map */
};

/* Of one process. All zeros is one whose runtime is not known yet. */
struct jit_requests {
	struct jvm_asker jvm;
	uint64_t seen_ns, asked_ns, pause_ns;
	int log_folder; /* once it was seen: where node began, or -1 */
	bool is_flagged, wants_its_map;
	bool knows_all_flags; /* of a JVM, which may have taken some from a file */
	bool lost_its_flags; /* the command was given them, but did not pass them on */
};

enum jit_urgency {
	JIT_IN_PASSING,
	JIT_FOR_A_PART, /* a file is about to be closed, and should have all its names */
	JIT_AT_THE_END,
};

/* As soon as its runtime is known, while /proc still has its flags. */
void jit_requests_begin(struct jit_requests *requests, struct jit_writer *writer,
			struct jit_policy policy);
/* Before the map is read: all processes are asked, and then all are awaited. */
void jit_requests_make(struct jit_requests *requests, struct jit_file *file, struct jit_hits *hits,
		       enum jit_urgency urgency);
/* At the end, a JVM may be exiting and writing its map anew. This reads until that is whole. */
void jit_requests_settle(const struct jit_requests *requests, struct jit_file *file,
			 uint64_t until_ns);
/* After the last read. True if a JVM lives on that will write a map for us at its exit. */
bool jit_requests_end(struct jit_requests *requests, struct jit_writer *writer, bool is_last);

typedef VECTOR(struct jit_file *) jit_file_vector;

/* Leaves a process behind for a few seconds, which removes the map of each as it exits. */
void jit_sweep_later(const jit_file_vector *files);
