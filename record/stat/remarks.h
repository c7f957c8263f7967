/* What a reader should know about the totals of stat. */
#pragma once

#include "record/session/plan.h"

void remark_on_totals(const struct plan *plan, const struct summary *summary,
		      struct findings *findings);

/* Whether the rows show as much by themselves, in every format. */
bool rows_show_finding(const struct finding *finding);
