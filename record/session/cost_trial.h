/*
 * What one disturbance of a plan costs on this machine, found by this thread on itself. It differs
 * tenfold between bare metal and a virtual machine. Each gives 0 if it cannot be tried.
 */
#pragma once

#include "record/session/plan.h"

uint64_t try_interrupt_ns(const struct plan *plan);
uint64_t try_hit_ns(const struct plan *plan);
uint64_t try_switch_ns(const struct plan *plan);
