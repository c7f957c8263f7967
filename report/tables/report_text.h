/* The text of report: conclusions first, then the table, then the command to run next. */
#pragma once

#include "query/conclusions.h"
#include "report/tables/print.h"

/* A flat table is cut to the height of a terminal. `query` had `hot_code` if its sort suits. */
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
	const struct profile *profile;
	struct conclusions conclusions;
	enum brevity brevity;
	const void *context; /* for the printer of another command */
};

void print_opening(const struct report *report, struct destination *destination);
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
