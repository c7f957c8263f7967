#include "report/browse/call_tree.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/short_symbol.h"
#include "query/ratios.h"
#include "query/replay/pattern.h"
#include "report/tables/text_table.h"

#include <inttypes.h>
#include <math.h>

#define TREE_CHARACTERS "|`+-> 0123456789"

enum {
	/* The whole tree begins with the branches open that have one part in this of the total. */
	FIRST_OPEN_PARTS = 5,
	/* Opening all below a row stops at branches with less than one part in this of it. */
	OPEN_BELOW_PARTS = 20,
	/* A deep tree begins again at the left after one part in this of the width. */
	INDENT_PARTS = 5,
	LEVEL_WIDTH = 2,
};

void open_rows_deinit(struct open_rows *open)
{
	string_table_deinit(&open->paths);
	vector_deinit(&open->by_path);
}

void open_rows_set(struct open_rows *open, uint32_t path, enum row_state state)
{
	open->by_path.items[path] = (struct row_choice){ state, ++open->choices };
}

static uint32_t path_to(struct open_rows *open, uint32_t above, const struct row_key *key)
{
	AUTO_FREE char *text =
		xasprintf("%u %u %zu %s%s", above, key->twin, strlen(key->symbol ?: ""),
			  key->symbol ?: "", key->object ?: "");
	uint32_t path = string_table_add(&open->paths, text);
	vector_resize(&open->by_path, open->paths.strings.count);
	return path;
}

/* A row of some answer. */
struct answer_row {
	const struct kept_answer *answer;
	size_t index;
	uint32_t step;
	struct profile_row row;
};

typedef VECTOR(struct answer_row) node_vector;

/* What a row passes down to those that hang from it. */
struct parent_row {
	size_t row;
	uint32_t path;
	const char *indent;
	const struct query *query;
	uint64_t least_open; /* with this much of the main event a row is open; or UINT64_MAX */
	uint32_t since; /* earlier choices do not hold */
	bool opens_chain; /* a row with no siblings is open */
};

static void add_node(node_vector *nodes, const struct kept_answer *answer, size_t index,
		     uint32_t step)
{
	struct row_cursor cursor = { index, step };
	vector_push(nodes, (struct answer_row){ answer, index, step,
						*profile_next_row(&answer->profile, &cursor) });
}

static void list_roots(const struct kept_answer *answer, node_vector *nodes)
{
	for (size_t at = 0; at < answer->ends.count; at = answer->ends.items[at])
		add_node(nodes, answer, at, 0);
	for (size_t at = 0; !answer->profile.view.tree && at < answer->profile.rows.count; at++)
		add_node(nodes, answer, at, 0);
}

static bool is_within_branch(const struct answer_row *node)
{
	return node->step + 1 < node->answer->profile.branches.items[node->index].length;
}

static void list_children(const struct answer_row *node, node_vector *nodes)
{
	const uint32_t *ends = node->answer->ends.items;
	if (is_within_branch(node)) {
		add_node(nodes, node->answer, node->index, node->step + 1);
		return;
	}
	for (size_t at = node->index + 1; at < ends[node->index]; at = ends[at])
		add_node(nodes, node->answer, at, 0);
}

static bool can_open(const struct answer_row *node)
{
	const struct kept_answer *answer = node->answer;
	const struct profile_row *row = &node->row;
	if (answer->profile.view.tree)
		return is_within_branch(node) || answer->ends.items[node->index] > node->index + 1;
	if (!answer->has_stacks || !row->key->symbol || !row->key->object)
		return false;
	for (size_t i = 0; row->inclusive && i < answer->profile.events.count; i++)
		if (row->inclusive[i].count > row->amounts[i].count)
			return true;
	return !row->inclusive;
}

/* A query, and all that it points at. */
struct calls_query {
	struct query query;
	struct filter filter;
	const char *function;
};

/*
 * What hangs from a row of a table shares out that row's figures. A function's own counts go to
 * its callers, and those that include its callees go to these.
 */
static struct error *list_calls(struct call_tree *tree, const struct answer_row *node,
				struct parent_row *parent, node_vector *nodes)
{
	const struct row_key *key = node->row.key;
	AUTO_FREE char *function = pattern_for(key->symbol, key->object);
	bool upward = !tree->query.view.children;
	struct calls_query *calls = arena_alloc(&tree->arena, sizeof(*calls));
	*calls = (struct calls_query){ tree->query, *tree->query.filter,
				       arena_strdup(&tree->arena, function) };
	if (upward)
		calls->filter.symbols = (string_vector){ &calls->function, 1 };
	calls->query.filter = &calls->filter;
	calls->query.view = (struct view){ .tree = true,
					   .inlined = tree->query.view.inlined,
					   .root = calls->function,
					   .upward = upward };
	calls->query.allows_absent_root = true;
	parent->query = &calls->query;
	struct kept_answer *answer;
	TRY(answers_get(tree->answers, calls->query, &answer));
	AUTO_VECTOR node_vector roots = { 0 };
	list_roots(answer, &roots);
	vector_for_each(root, &roots)
		if (root->row.key->twin == key->twin)
			list_children(root, nodes);
	return NULL;
}

static int compare_objects(const char *a, const char *b)
{
	return a && b ? strcmp(file_name(a), file_name(b)) ?: strcmp(a, b) : COMPARE(!a, !b);
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct answer_row *first = left, *second = right;
	const struct row_order *by = context;
	const struct profile *profile = &first->answer->profile;
	struct profile_row a = row_with_callees(&first->row), b = row_with_callees(&second->row);
	int order = 0;
	if (by->kind == ORDER_BY_METRIC) {
		double x = row_metric(profile, &a, &profile->metrics.items[by->metric]);
		double y = row_metric(profile, &b, &profile->metrics.items[by->metric]);
		order = COMPARE(!!isnan(x), !!isnan(y)) ?: COMPARE(y, x);
	} else if (by->kind == ORDER_BY_SAMPLES) {
		order = COMPARE(b.amounts[profile->main_event].samples,
				a.amounts[profile->main_event].samples);
	} else if (by->kind == ORDER_BY_OBJECT) {
		order = compare_objects(a.key->object, b.key->object);
	} else {
		order = row_key_compare(&profile->sort, a.key, b.key);
	}
	return order ?: COMPARE(first->index, second->index);
}

static enum row_state settle_state(const struct call_tree *tree, const struct answer_row *node,
				   bool is_alone, struct parent_row *parent)
{
	if (!can_open(node))
		return ROW_IS_LEAF;
	const struct profile *profile = &node->answer->profile;
	uint64_t count = row_with_callees(&node->row).amounts[profile->main_event].count;
	struct row_choice choice = tree->open->by_path.items[parent->path];
	if (choice.when <= parent->since) {
		bool is_root = profile->view.root && !node->row.depth;
		return is_root || count >= parent->least_open || (is_alone && parent->opens_chain)
			       ? ROW_IS_OPEN
			       : ROW_IS_CLOSED;
	}
	parent->opens_chain = true;
	if (choice.state == ROW_IS_OPEN_BELOW) {
		parent->least_open = MAX(count / OPEN_BELOW_PARTS, 1);
		parent->since = choice.when;
	}
	return choice.state == ROW_IS_CLOSED ? ROW_IS_CLOSED : ROW_IS_OPEN;
}

static void label_row(struct call_tree *tree, const struct answer_row *node, const char *indent,
		      const char *joint, struct shown_row *shown)
{
	struct row_key *label = &shown->label;
	*label = *node->row.key;
	uint64_t start = label->symbol ? row_twin_start(&node->answer->profile, label) : 0;
	shown->has_twin = start;
	if (!label->symbol || !(tree->answer->has_stacks || tree->query.view.tree))
		return;
	size_t levels = strlen(indent) / LEVEL_WIDTH;
	size_t cut = levels - levels % MAX(tree->columns / INDENT_PARTS / LEVEL_WIDTH, 1);
	const char *mark = shown->state == ROW_IS_CLOSED	   ? "+ "
			   : shown->state == ROW_IS_OPEN || *joint ? "- "
								   : "  ";
	label->symbol = arena_printf(&tree->arena, "%.0zu%s%s%s%s%s", cut, cut ? ">" : "",
				     indent + cut * LEVEL_WIDTH, joint, mark, label->symbol);
	if (start)
		label->symbol =
			arena_printf(&tree->arena, "%s [at 0x%" PRIx64 "]", label->symbol, start);
	/* The table tells objects apart by the address of their path. */
	label->object = profile_keep(&tree->answer->profile, label->object);
}

/* The rows that hang from one row. */
struct level {
	node_vector nodes;
	size_t count; /* of those that are shown so far */
	struct parent_row parent;
};

struct levels {
	VECTOR(struct level) stack;
};

static void levels_deinit(struct levels *levels)
{
	vector_for_each(level, &levels->stack)
		vector_deinit(&level->nodes);
	vector_deinit(&levels->stack);
}

/* Shows the level's next row, and fills `below` if that is open. */
static struct error *show_next(struct call_tree *tree, struct level *level, struct level *below)
{
	const struct answer_row *node = &level->nodes.items[level->count++];
	const struct parent_row *above = &level->parent;
	bool is_top = above->row == SIZE_MAX, is_alone = level->nodes.count == 1;
	bool is_last = level->count == level->nodes.count;
	struct parent_row *parent = &below->parent;
	*parent = *above;
	parent->row = tree->rows.count;
	parent->path = path_to(tree->open, above->path, node->row.key);
	struct shown_row shown = { .key = node->row.key,
				   .row = node->row,
				   .query = above->query,
				   .path = parent->path,
				   .above = above->row,
				   .state = settle_state(tree, node, is_alone, parent) };
	if (!is_top && !view_has_stacks(&tree->query.view)) {
		shown.row.amounts = TAKE(shown.row.inclusive);
		shown.row.blended = tree->rows.items[above->row].row.blended;
	}
	/* Only a fork moves names to the right, or a deep stack would leave the screen. */
	bool forks = !is_top && !is_alone;
	label_row(tree, node, above->indent, !forks ? "" : is_last ? "`" : "|", &shown);
	vector_push(&tree->rows, shown);
	if (shown.state != ROW_IS_OPEN)
		return NULL;
	if (forks || is_top)
		parent->indent = arena_printf(&tree->arena, "%s%s", above->indent,
					      forks && !is_last ? "| " : "  ");
	if (!node->answer->profile.view.tree)
		return list_calls(tree, node, parent, &below->nodes);
	list_children(node, &below->nodes);
	return NULL;
}

struct error *call_tree_fill(struct call_tree *tree, struct kept_answer *answer)
{
	const struct profile *profile = &answer->profile;
	const struct view *view = &profile->view;
	tree->answer = answer;
	struct level top = { .parent = { SIZE_MAX, .indent = "", .least_open = UINT64_MAX } };
	/* Each kind of tree has its own open rows. */
	AUTO_FREE char *kind =
		xasprintf("%d%d%d%d", view->children, view->tree, view->upward, !view->root);
	top.parent.path = path_to(tree->open, UINT32_MAX, &(struct row_key){ .symbol = kind });
	if (view->tree && !view->root)
		top.parent.least_open = MAX(
			profile->total.amounts[profile->main_event].count / FIRST_OPEN_PARTS, 1);
	list_roots(answer, &top.nodes);
	CLEANUP(levels_deinit) struct levels levels = { 0 };
	vector_push(&levels.stack, top);
	while (levels.stack.count) {
		struct level *level = vector_last(&levels.stack);
		if (level->count == level->nodes.count) {
			vector_deinit(&level->nodes);
			levels.stack.count--;
			continue;
		}
		if ((tree->has_more = tree->rows.count == tree->rows_max))
			break;
		if (!level->count && tree->order.kind != ORDER_BY_COUNT)
			qsort_r(level->nodes.items, level->nodes.count, sizeof(struct answer_row),
				compare_nodes, &tree->order);
		vector_push(&levels.stack, (struct level){ 0 });
		level = vector_last(&levels.stack) - 1;
		TRY(show_next(tree, level, level + 1));
	}
	return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->rows);
	arena_deinit(&tree->arena);
}

static char *shorten_label(const char *text, size_t width)
{
	return shorten_after(text, strspn(text, TREE_CHARACTERS), width, shorten_symbol);
}

void call_tree_tabulate(struct call_tree *tree, struct table *table)
{
	AUTO_VECTOR row_vector rows = { 0 };
	vector_for_each(shown, &tree->rows) {
		vector_push(&rows, shown->row);
		vector_last(&rows)->key = &shown->label;
	}
	/* The labels hold the shape of the tree, so these rows print as those of a table. */
	struct profile in_view = tree->answer->profile;
	in_view.view = (struct view){ .children = view_has_stacks(&in_view.view) };
	in_view.rows = rows;
	/* Only the full detail has a column of samples. Other columns then give way to it. */
	size_t columns = tree->order.kind == ORDER_BY_SAMPLES ? 0 : tree->columns;
	tabulate_profile(&in_view, &(struct table_request){ columns, SIZE_MAX }, table);
	vector_for_each(column, &table->columns)
		if (column->shorten)
			column->shorten = shorten_label;
}
