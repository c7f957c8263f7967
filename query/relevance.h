/* Which findings change what to believe of an answer. JSON and check have all of them. */
#pragma once

#include "query/query.h"

bool finding_bears_on(const struct finding *finding, const struct query *query);
/* Its message up to the advice. The caller frees it. */
char *finding_cause(const struct finding *finding);
/*
 * Its code and its message. Of brief ones only the first keeps its advice, and none that comes with
 * every run; `may_advise` carries that from one to the next. The caller frees it.
 */
char *finding_line(const struct finding *finding, bool is_brief, bool *may_advise);
