/* What a batch found, in sentences. */
#pragma once

#include "record/batch/batch.h"

/* Adds the answers, then each command's mean and spread, and how --until ended. */
void summarize_batch(const struct batch *batch, struct batch_outcome *outcome, string_vector *lines,
		     struct findings *findings);
