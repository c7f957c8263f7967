/* Answers a query for the page: its table, and from the same reading, the cube. */
#pragma once

#include "query/dataset.h"
#include "report/html/cube.h"

/* `paths` are those of the dataset, and `cube` is all zeros. A view with a root shapes the flame
 * graph, and the table stays flat. */
struct error *slice_dataset(struct dataset *dataset, const string_vector *paths,
			    const struct query *query, struct profile *profile, struct cube *cube)
	MUST_USE;
