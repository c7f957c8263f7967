/* Which functions' counts of :S members may have built up in other code: docs/concepts.md. */
#pragma once

#include "query/blend_tally.h"
#include "query/query.h"

/* What the recordings show of one member in one function. */
struct evidence {
	uint32_t code; /* of the function, as its answer numbers it */
	uint32_t event; /* in the profile */
	bool unseen_code; /* the leader takes no samples in code that does not cause its event */
	struct runs runs;
	struct credit credit;
};

/* All zeros is an empty one. */
struct blends {
	VECTOR(struct evidence) list;
	struct map by_code_and_event;
	const char *remedy; /* the profile's text */
};

void blends_deinit(struct blends *blends);

/* `code` is that of the bucket's site. */
void blends_add(struct blends *blends, struct profile *profile, const struct source *source,
		const struct blend_tally *tally, const struct blend_bucket *bucket, uint32_t code);
/* Sets `marked`, by code, and adds the finding. `totals` are those before any filter by code. */
void blends_finish(const struct blends *blends, struct profile *profile,
		   const struct amount *totals, bool *marked);
