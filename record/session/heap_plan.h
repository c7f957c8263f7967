/* What `--heap` adds to a session. Each does nothing harmful where the heap cannot be seen. */
#pragma once

#include "ledger/heap/heap.h"
#include "record/session/plan.h"

/* Before the command is forked. `offer` stays all zeros unless the target's heap can be seen. */
struct error *offer_heap_to(const struct target *target, struct heap_offer *offer) MUST_USE;
/* Adds its events to the list. */
void plan_add_heap(struct plan *plan);
/* Shortens the copy of the stack for a small ring, and tells the sampler how many that holds. */
void fit_heap_samples(const struct plan *plan, uint64_t ring_bytes, struct perf_event_attr *attr);
/* After the sink has had every record: the last rows, the totals and the notes. */
void conclude_heap(struct plan *plan, struct heap *heap, struct summary *summary);
