/* The findings of several recordings, each said once with the files that it is true of. */
#pragma once

#include "base/string_table.h"
#include "ledger/account/findings.h"

struct remark {
	struct finding finding; /* as the first recording has it */
	const char *path;
	uint32_t last_source, sources;
	bool figures_differ;
};

/* All zeros is an empty list. */
struct remarks {
	VECTOR(struct remark) list;
	struct map by_wording;
	struct string_table text;
	uint32_t sources;
};

void remarks_deinit(struct remarks *remarks);
/* Once for each recording. */
void remarks_add(struct remarks *remarks, const char *path, const struct findings *findings);
/* `enough_samples`: the recordings have enough together, if not one by one. */
void remarks_say(const struct remarks *remarks, bool with_paths, bool enough_samples,
		 struct findings *findings);
