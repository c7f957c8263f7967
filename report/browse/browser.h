/* Explores a dataset in the terminal. Each key asks the query engine another question. */
#pragma once

#include "report/browse/live.h"
#include "report/browse/page.h"

/* `first` has the filter and the flags. `live` is NULL for recordings. */
struct error *browse(struct dataset *dataset, const struct question *first, struct live *live)
	MUST_USE;
