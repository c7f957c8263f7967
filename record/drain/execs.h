/*
 * Reads a program's arguments as soon as its exec is drained from a ring. The sink's thread may be
 * a tenth of a second behind, which is longer than many programs live.
 */
#pragma once

#include "record/drain/merger.h"

/* All zeros is an empty one. */
struct execs {
	VECTOR(struct unread_exec) unread;
};

void execs_deinit(struct execs *execs);

/* Takes in what a ring of maps and tasks held. */
void execs_scan(struct execs *execs, const struct kernel_layout *common_layout,
		struct record_run run);
/* Gives a RECORD_COMMAND_LINE for each exec that can be read by now. `add` takes over the run. */
void execs_read(struct execs *execs, void (*add)(void *context, struct record_run run),
		void *context);
