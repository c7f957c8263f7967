/* The rows of a table or a tree that are in view, with the calls of each open one below it. */
#pragma once

#include "base/table.h"
#include "report/browse/answers.h"

enum row_state {
	ROW_IS_LEAF,
	ROW_IS_CLOSED,
	ROW_IS_OPEN,
	ROW_IS_OPEN_BELOW, /* and so are its larger branches, all the way down */
};

struct row_choice {
	enum row_state state;
	uint32_t when; /* a later choice for a row above it overrules it */
};

/* What the user has opened and closed. It goes by names, so it outlasts any one answer. */
struct open_rows {
	struct string_table paths;
	VECTOR(struct row_choice) by_path;
	uint32_t choices;
};

void open_rows_deinit(struct open_rows *open);
void open_rows_set(struct open_rows *open, uint32_t path, enum row_state state);

struct row_order {
	enum {
		ORDER_BY_COUNT,
		ORDER_BY_METRIC,
		ORDER_BY_SAMPLES,
		ORDER_BY_OBJECT,
		ORDER_BY_NAME,
	} kind;
	size_t metric;
};

struct shown_row {
	struct row_key label; /* its symbol has the lines of the tree before it */
	const struct row_key *key;
	struct profile_row row;
	const struct query *query; /* that it answers, if not the tree's own */
	uint32_t path; /* for open_rows_set() */
	size_t above; /* the row that it hangs from, or SIZE_MAX */
	enum row_state state;
	bool has_twin;
};

struct call_tree {
	/* Set by the caller. */
	struct answers *answers;
	struct open_rows *open;
	struct query query;
	struct row_order order;
	size_t rows_max, columns;

	struct kept_answer *answer;
	VECTOR(struct shown_row) rows;
	bool has_more; /* than `rows_max` */
	struct arena arena;
};

/* `answer` is that of the tree's query. Opening a row of a table takes a query of its own. */
struct error *call_tree_fill(struct call_tree *tree, struct kept_answer *answer) MUST_USE;
void call_tree_deinit(struct call_tree *tree);
/* The total, and then a row of the table for each of its own. */
void call_tree_tabulate(struct call_tree *tree, struct table *table);
