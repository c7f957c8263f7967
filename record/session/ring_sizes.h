/* How large a ring of samples is by default, and how much of the stack each of them copies. */
#pragma once

#include "record/session/plan.h"

/* For each CPU, if its samples are small. */
uint64_t usual_ring_bytes(const struct plan *plan);
/* For each CPU or thread, at the default rate. */
uint64_t sample_ring_bytes(const struct plan *plan);
/* The same at the plan's rate, which with -g may need more. */
uint64_t dense_ring_bytes(const struct plan *plan);
/* Room outside the rings, in which such samples wait while symbols are read. It may be 0. */
uint64_t dense_backlog_bytes(const struct plan *plan);

/* With -g, the most that a sample may copy, so that the ring lasts until it is drained. */
uint64_t stack_copy_bytes_max(const struct plan *plan, uint64_t ring_bytes);
