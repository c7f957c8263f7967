/* Which findings change what to believe of an answer. JSON and check have all of them. */
#pragma once

#include "query/conclusions.h"
#include "query/query.h"

bool finding_bears_on(const struct finding *finding, const struct query *query,
		      const struct profile *profile, const struct conclusions *conclusions);
/* Its message up to the advice. The caller frees it. */
char *finding_cause(const struct finding *finding);
/*
 * Its code and its message. With `is_brief`, only one finding of a list keeps its advice: the first
 * that does not come with every run. It clears `may_advise`. The caller frees the line.
 */
char *finding_line(const struct finding *finding, bool is_brief, bool *may_advise);
