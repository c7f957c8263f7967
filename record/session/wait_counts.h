/* The totals of waits and of the heap, for a session that has no sink of its own. */
#pragma once

#include "ledger/heap/heap.h"
#include "ledger/transcribe/waits.h"
#include "record/drain/sink.h"
#include "record/session/threads.h"

struct wait_counts {
	struct sink sink;
	struct counters counters;
	struct waits waits;
	struct heap *heap; /* or NULL; not owned */
	struct map by_place; /* a CPU or a thread, to the first of its sums */
	u64_vector sums_ns;
	struct map exits_by_tid;
	bool by_thread, lost;
};

/* It must not move afterwards. wait_counts_deinit() is safe on all zeros too. */
void wait_counts_init(struct wait_counts *counts, struct heap *heap, bool by_thread);
void wait_counts_deinit(struct wait_counts *counts);

/* These set the last two of `totals`: for `cpu` or ANY_CPU, and for a thread. */
void wait_counts_on_cpu(const struct wait_counts *counts, const struct plan *plan, int32_t cpu,
			struct event_total *totals);
void wait_counts_of_thread(const struct wait_counts *counts, const struct plan *plan,
			   struct counted_thread *thread);
void wait_counts_remark(const struct wait_counts *counts, struct findings *findings);
