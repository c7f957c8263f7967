/* What a batch found, in sentences. */
#pragma once

#include "record/batch/batch.h"

/* Adds each command's mean and spread, how --until ended, the findings and, for two, the answer. */
void summarize_batch(const struct batch *batch, struct batch_outcome *outcome,
		     string_vector *lines);
