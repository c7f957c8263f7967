/* A process can measure only once, so one that does so again and again has a child for each time.
 */
#pragma once

#include <signal.h>

struct parent {
	sigset_t awaited, original_mask; /* a child takes the latter back */
	int interruption; /* the status that tells of a signal that came, or 0 */
	/* If set, it is called twice a second. */
	void (*tick)(const void *context);
	const void *context;
};

/* From now on, the signals that would end this process go to its children. */
void parent_hold_signals(struct parent *parent);
/* The child's status, as a shell gives it. */
int parent_await(struct parent *parent, pid_t child);
/* Zeros that children can write to. */
void *share_memory(size_t size);
