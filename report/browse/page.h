/* What the browser shows: the lines of one view, each made by the code that report prints with. */
#pragma once

#include "report/browse/call_tree.h"

enum page_kind {
	PAGE_FUNCTIONS,
	PAGE_TREE,
	PAGE_CALLS, /* of one function: its callers and its callees */
	PAGE_CODE,
	PAGE_THREADS,
	PAGE_REGIONS,
	PAGE_TIME,
	PAGE_FINDINGS,
	PAGE_HELP,
};

/* All that a page is made from. Its text is not owned. */
struct question {
	enum page_kind kind;
	const char *function;
	struct filter filter;
	const string_vector *metrics;
	const char *event;
	bool children, inlined;
	const char *twins; /* the symbol of the last row chosen that has namesakes in its file */
	struct row_order order;
	const char *saved_path; /* in top, the file that it is about; NULL for the live target */
	struct answers *answers; /* of the dataset that it is about */
	size_t rows_max;
	/* Where the user is. */
	size_t cursor, top;
	size_t anchor; /* of PAGE_TIME: the other end of the stretch, or SIZE_MAX */
	bool is_placed;
};

struct page_line {
	const char *text; /* for screen_put() */
	struct row_key key; /* what it stands for, if anything */
	const char *function; /* the pattern for its symbol in its object, or NULL */
	bool has_twin; /* which that pattern takes in too */
	enum row_state state;
	uint32_t path; /* for open_rows_set() */
	const char *command; /* that prints it, if the page's own do not */
	size_t rise; /* how many lines up the row is that it hangs from, or 0 */
};

struct page_order {
	const char *name;
	struct row_order by;
};

/* All zeros is an empty one. */
struct page {
	const char *title; /* inert; or NULL */
	const char *omission; /* the columns that have no room, or NULL */
	string_vector labels; /* they stay above the lines */
	VECTOR(struct page_line) lines;
	string_vector commands; /* that print the same figures */
	VECTOR(struct page_order) orders; /* that the rows can have */
	size_t order; /* the one that they have */
	size_t first_line, finding_count;
	bool has_stacks;
	bool has_more; /* than `rows_max` */
	/* Of PAGE_TIME. */
	u64_vector counts;
	uint64_t slice_ns;
	struct profile_event unit;
	struct arena arena;
};

struct page_look {
	size_t columns;
	bool colour, is_live;
	const char *saved_path; /* of a live one: the file for commands to read, or NULL */
};

/* A question that has no answer gives a page that says why. It is false then. */
bool page_make(struct page *page, const struct question *question, struct open_rows *open,
	       struct page_look look);
void page_deinit(struct page *page);
/* Of PAGE_TIME: sets its lines for that stretch of slices. */
void page_show_stretch(struct page *page, size_t first, size_t last);
