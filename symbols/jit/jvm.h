/*
 * Asks a running HotSpot JVM to write its map, by the mechanism that jcmd uses. No call blocks
 * unless it is given time.
 */
#pragma once

#include "symbols/jit/writer.h"

enum jvm_stage {
	JVM_IDLE,
	JVM_WAKING, /* it was signalled to open its socket */
	JVM_WRITING,
	JVM_UNWILLING, /* it answered with an error */
};

/* All zeros is one that never asked. */
struct jvm_asker {
	enum jvm_stage stage;
	int socket; /* while it is writing */
	char status; /* the first byte of its answer, or 0 */
	bool has_trigger;
	bool listens_for_us; /* so its socket is ours to remove */
	const char *obstacle; /* why the last request gave no map, or NULL */
};

/* It removes its files, but for one that a signal still on its way must find. */
void jvm_asker_deinit(struct jvm_asker *asker, struct jit_writer *writer);

/* Makes a request, unless one is open. `holds_tracees` if no signal gets past our own ptrace. */
void jvm_ask(struct jvm_asker *asker, struct jit_writer *writer, bool holds_tracees);
/* Takes an open request as far as it gets by that time. */
void jvm_await(struct jvm_asker *asker, struct jit_writer *writer, uint64_t until_ns);

static inline bool jvm_is_asked(const struct jvm_asker *asker)
{
	return asker->stage == JVM_WAKING || asker->stage == JVM_WRITING;
}
