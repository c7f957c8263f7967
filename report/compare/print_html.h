/* A comparison as one page. */
#pragma once

#include "base/terminal.h"
#include "report/compare/comparison.h"

/* The same request as a tree, for the flame graph. `tree` stays empty if a run has no stacks. */
struct error *build_flame_comparison(struct comparison_request request,
				     const struct comparison *comparison, struct comparison *tree)
	MUST_USE;
void print_comparison_html(const struct comparison *comparison, const struct comparison *tree,
			   struct destination *destination);
