/* Hands rows to a thread that prints them, so that a slow reader never holds up a tick. */
#pragma once

#include "script/intervals/interval.h"

struct row_queue;

/* Only the queue may use `printer` and `output` until it is destroyed. */
struct error *row_queue_create(struct interval_printer *printer, struct output *output,
			       size_t events, struct row_queue **result) MUST_USE;
/* Waits until every row is printed. */
void row_queue_destroy(struct row_queue *queue);
DEFINE_AUTO_DESTROY(row_queue)

void row_queue_add(struct row_queue *queue, const struct interval *row);
/* The reader is so far behind that further rows are best put off. */
bool row_queue_is_full(const struct row_queue *queue);
/* A write has failed. */
bool row_queue_has_failed(const struct row_queue *queue);
