/*
 * Where whole CPUs are measured, a period runs on from task to task, so a sample stands for a whole
 * period. Its readout holds only what its task counted since it got the CPU, and the tails at task
 * switches hold the rest. Each such tail is therefore given the code of a sample of its own task.
 * It keeps its task, time and counts, so no total by task, CPU or time changes.
 */
#pragma once

#include "format/block.h"

/* For a block as it is stored. The tails of a task with no sample in it stay without code. */
void place_switch_tails(const struct description *description, struct block *block);
