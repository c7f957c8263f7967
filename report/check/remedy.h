/* The command to try for each finding. */
#pragma once

#include "query/profile.h"

/* NULL if the finding's message says all that can be said. The caller frees it. */
char *remedy_for(enum finding_kind kind, const struct account *account,
		 const struct profile *profile);
