/*
 * Carries rounds of records from the thread that drains the rings to one that feeds the sink, so
 * that reading symbols or a slow disk never holds up the draining. Call it from the first.
 */
#pragma once

#include "record/drain/merger.h"

/* With `workers` 0, there are as many as the load needs. The sink is flushed that often. */
struct pump *pump_create(struct kernel_layout common_layout, size_t workers,
			 uint64_t flush_every_ns);
void pump_destroy(struct pump *pump);

/* Lets the queue hold that much, if that is more than usual. */
void pump_allow_backlog(struct pump *pump, size_t bytes);

/* `sink` must outlive pump_finish(). */
struct error *pump_start(struct pump *pump, const struct sink *sink) MUST_USE;
/* In place of that: pump_send() feeds the sink itself, which must not fail. */
void pump_start_in_place(struct pump *pump, const struct sink *sink);
/* Sends the last round, and waits until the sink has had all. Gives the sink's error. */
struct error *pump_finish(struct pump *pump) MUST_USE;

/* These add to the round that pump_send() ends. */
void pump_add_counter(struct pump *pump, const struct counter *counter);
void pump_add_run(struct pump *pump, struct record_run run);
/* At the round's horizon, the sink makes a cut or else begins a stretch. It takes over the totals.
 */
void pump_add_totals(struct pump *pump, struct summary so_far, bool rotates);
/* See merger_advance() for the horizon. */
void pump_send(struct pump *pump, uint64_t horizon_ns);

/* The sink is so far behind that records are best left in the rings, where losses are counted. */
bool pump_is_full(const struct pump *pump);
/* Whether the sink has yet to make a cut that was sent. */
bool pump_is_cutting(const struct pump *pump);
bool pump_wants_cut(const struct pump *pump);
bool pump_has_failed(const struct pump *pump);
