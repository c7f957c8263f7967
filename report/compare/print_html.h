/* A comparison as one HTML file. */
#pragma once

#include "base/terminal.h"
#include "report/compare/comparison.h"

/* What a page shows beside its comparison. All zeros is an empty one. */
struct comparison_page {
	struct comparison tree; /* for the flame graph, unless the comparison is a tree itself */
	bool is_thinned; /* it lacks its narrowest rows */
	char *command, *tree_command; /* that print the same numbers */
	const char *calls; /* their kind, if the rows are calls */
};

void comparison_page_deinit(struct comparison_page *page);
/* `comparison` is the answer to `request`. */
struct error *comparison_page_build(struct comparison_request request,
				    const struct comparison *comparison,
				    struct comparison_page *page) MUST_USE;
void print_comparison_html(const struct comparison *comparison, const struct comparison_page *page,
			   struct destination *destination);
