/* Which findings change what to believe of an answer. JSON and check have all of them. */
#pragma once

#include "query/query.h"

bool finding_bears_on(const struct finding *finding, const struct query *query);
/* Its message up to the advice. The caller frees it. */
char *finding_cause(const struct finding *finding);
