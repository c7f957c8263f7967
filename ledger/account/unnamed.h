/* The findings about code that has no names. */
#pragma once

#include "ledger/account/account.h"

struct object_source {
	const void *context;
	struct object_record (*get)(const void *context, uint32_t object);
};

/* Adds one for each path whose unnamed code has that much of the first event. */
void diagnose_unnamed(struct account *account, const struct recording_status *recording_status,
		      struct object_source objects, double notable_percent);
