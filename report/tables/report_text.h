/* The text of report: conclusions first, then the table, then the command to run next. */
#pragma once

#include "query/conclusions.h"
#include "report/tables/print.h"

/* A table or a tree is cut to the height of a terminal. `query` had `hot_code` if its sort suits.
 */
void print_report_text(const struct query *query, const struct profile *profile,
		       struct destination *destination);

/* What gives way to rows on a terminal, in this order. */
enum brevity {
	BREVITY_NONE,
	BREVITY_CAUSES, /* findings lose their advice, and the longest waits are fewer */
	BREVITY_CODES, /* findings are only listed */
};

/* The parts that all views of report share. */
struct report {
	const struct query *query;
	const struct profile *profile; /* NULL for compare, which has no opening or closing here */
	struct conclusions conclusions;
	enum brevity brevity;
	const void *context; /* for the printer of another command */
};

/* In as many words as the report's brevity allows. */
void print_brief_findings(const struct report *report, const struct findings *findings,
			  struct destination *destination);
void print_opening(const struct report *report, struct destination *destination);
/* Adds "3 more rows" to a list of what had no room, or for 0 nothing. */
void list_omitted(struct output *list, size_t count, const char *noun);
/* `omitted` lists what had no room, and may be empty. */
void print_closing(const struct report *report, const char *omitted,
		   struct destination *destination);

typedef void print_items_fn(const struct report *report, size_t items,
			    struct destination *destination);
/*
 * Prints all `items` or, on a terminal, as many as fit its height. The prose gives way to `least`
 * of them, and half of those are printed even if the text then runs on in the pager.
 */
void print_to_fit(const struct report *report, print_items_fn *print, size_t items, size_t least,
		  struct destination *destination);
