/* The recent answers of one dataset, so that sorting, opening a row and going back ask nothing. */
#pragma once

#include "query/dataset.h"

struct kept_answer {
	char *query; /* as text */
	struct profile profile;
	u32_vector ends; /* for each branch of a tree, the first later one that is not below it */
	bool has_stacks; /* some recording has */
	uint64_t page; /* the last that used it */
};

struct answers {
	struct dataset *dataset; /* not owned */
	VECTOR(struct kept_answer *) list;
	uint64_t page;
};

/* Forgets them all, as is due when the dataset changes. It can be used again. */
void answers_deinit(struct answers *answers);
/* The result holds until answers_end_page(). The query's callbacks are not called. */
struct error *answers_get(struct answers *answers, struct query query, struct kept_answer **result)
	MUST_USE;
/* Forgets the oldest, but none that this page has used. */
void answers_end_page(struct answers *answers);
