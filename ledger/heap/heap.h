/*
 * Turns the table of the heap's sampler (format/heap_table.h) into rows. The table is always ahead
 * of the kernel's records, so each row waits until those have caught up. For one thread at a time.
 */
#pragma once

#include "format/block_builder.h"
#include "format/heap_table.h"
#include "format/kernel_record.h"
#include "ledger/account/findings.h"

/* They stand in this order in a description. The first two are enum heap_measure. */
enum heap_event {
	HEAP_LIVE = HEAP_MEASURES,
	HEAP_RESIDENT,
	HEAP_EVENTS,
};

extern const char *const heap_event_names[HEAP_EVENTS];

/* Gives one of those its kind and its fields. */
void heap_describe_event(struct description *description, struct event *event);

struct heap_sink {
	void *context;
	void (*name)(void *context, struct origin *origin); /* its process and its comm */
	void (*store)(void *context, const struct readout *readout, const struct stack *stack);
};

/* Both must outlive it. */
struct heap *heap_create(struct heap_table *table, const struct description *description);
void heap_destroy(struct heap *heap);
DEFINE_AUTO_DESTROY(heap)

/* Without a sink it keeps only totals. */
void heap_send_rows(struct heap *heap, struct heap_sink sink);

/* Any record, in time order, while the sink still names tasks as they were before it. */
void heap_follow(struct heap *heap, const struct kernel_record *record);
/* `place` and `born_ns` are the arguments of the stub. */
void heap_take_stack(struct heap *heap, uint64_t place, uint64_t born_ns,
		     const struct origin *origin, const struct stack *stack);
/* All records until then have been given. */
void heap_advance(struct heap *heap, uint64_t time_ns);
void heap_finish(struct heap *heap, uint64_t end_ns);

/* Of the rows so far. `totals` has one for each event of the description. */
void heap_fill_totals(const struct heap *heap, struct event_total *totals);
/* The same up to now, for one that has no sink. */
void heap_read_totals(struct heap *heap, struct event_total *totals);
/* Of the live bytes, at a confidence of 95%. */
uint64_t heap_live_error(const struct heap *heap);
/* Those that are new since the last call. */
void heap_take_findings(struct heap *heap, struct findings *findings);
/* After the finish: a heap that was not seen has no counts, rather than counts of 0. */
void heap_mark_unavailable(const struct heap *heap, struct description *description,
			   struct event_total *totals);
