/* What the marks in a profile's table mean; only those that occur in it. */
#pragma once

#include "query/profile.h"

struct legend {
	string_vector notes;
	struct arena arena;
};

void legend_init(struct legend *legend, const struct profile *profile);
void legend_deinit(struct legend *legend);
