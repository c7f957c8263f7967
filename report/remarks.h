/* The findings of several recordings, each said once with the files that it is true of. */
#pragma once

#include "report/profile.h"

struct remark {
	const char *code, *message;
	uint32_t first_source, sources;
};

/* All zeros is an empty list. */
struct remarks {
	VECTOR(struct remark) list;
	struct map by_text;
};

void remarks_deinit(struct remarks *remarks);

/* `findings` are those of the profile's last source. */
void remarks_add(struct remarks *remarks, struct profile *profile, const struct findings *findings);
/* Sets the profile's findings. */
void remarks_finish(const struct remarks *remarks, struct profile *profile);
