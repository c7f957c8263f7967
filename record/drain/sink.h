/* Takes a session's records in time order, on a thread of its own. */
#pragma once

#include "ledger/transcribe/counters.h"

/* For a sink that can use several threads. Those with a `worker` are called on that one's. */
struct sharing_sink {
	/* Whether it is fed as in turns.h, and not as in sharing.h. */
	bool (*needs_turns)(void *context, size_t workers);
	void (*begin)(void *context, size_t workers);
	/* False leaves the record, and what follows it, for the sink's own `feed`. */
	bool (*feed)(void *context, size_t worker, const struct counter *counter,
		     const struct kernel_record *record);
	/* Before the record's turn. It may append whole words, which `feed_prepared` then gets. */
	void (*prepare)(void *context, size_t worker, const struct counter *counter,
			const struct kernel_record *record, byte_vector *room);
	struct error *(*feed_prepared)(void *context, const struct counter *counter,
				       const struct kernel_record *record, const void *prepared);
	void (*write)(void *context, size_t worker); /* what that has left for other threads */
	struct error *(*end)(void *context);
	void (*begin_flush)(void *context);
	void (*flush)(void *context, size_t worker);
};

struct sink {
	void *context;
	/* Before its first record. */
	void (*add_counter)(void *context, const struct counter *counter);
	const struct counter *(*find_counter)(void *context, uint64_t id);
	/* After an error, the sink is not called again. */
	struct error *(*feed)(void *context, const struct counter *counter,
			      const struct kernel_record *record);
	/* Samples may have been dropped after the last that was fed from this ring. */
	void (*ring_was_full)(void *context, uint32_t ring);
	/* These may be NULL, as may the last with no samples. All before the time has been fed. */
	struct error *(*flush)(void *context, uint64_t time_ns);
	struct error *(*cut)(void *context, const struct summary *so_far);
	const struct sharing_sink *sharing;
	struct error *(*begin_stretch)(void *context, const struct summary *so_far);
	/* This one alone is called on the session's thread. It is true once for each cut wanted. */
	bool (*wants_cut)(void *context);
	bool wants_command_lines; /* as records: see execs.h */
};
