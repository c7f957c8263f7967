/* Makes the branches of a tree from the leaves. */
#include "base/arithmetic.h"
#include "query/answer.h"
#include "query/table_limit.h"
#include "query/unseen.h"

/* The frames of a leaf, in the order of the tree. */
struct leaf_stack {
	const uint32_t *callers; /* the one at depth 0, or upward, one past the one at depth 1 */
	uint32_t length; /* with `frame` */
	uint32_t frame; /* the last, or upward, the first */
	uint32_t next; /* in its list, from 1 */
	uint32_t node; /* where it ends */
};

/* A branch, before it has its place. Node 0 is above all stacks. */
struct tree_node {
	uint32_t stack; /* any one that goes through it */
	uint32_t from, to; /* depths */
	uint32_t row; /* its first */
	uint32_t own, inclusive; /* sets of amounts; set 0 is zeros */
	uint32_t first_callee, callees; /* in `callees` */
	uint32_t branch;
	bool is_unseen;
};

struct tree {
	struct answer *answer;
	struct profile *profile;
	bool upward;
	struct leaf_stack *stacks; /* by leaf */
	VECTOR(struct tree_node) nodes;
	u32_vector callees;
	u32_vector pending; /* lists of stacks, the last first, each of which then gives way to its
			       node */
	u32_vector list_by_key; /* its place in `pending`, from 1 */
};

static void tree_deinit(struct tree *tree)
{
	free(tree->stacks);
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->callees);
	vector_deinit(&tree->pending);
	vector_deinit(&tree->list_by_key);
}

static inline uint32_t code_at(const struct tree *tree, const struct leaf_stack *stack,
			       uint32_t depth)
{
	if (tree->upward)
		return frame_code(depth ? *(stack->callers - depth) : stack->frame);
	return frame_code(depth + 1 < stack->length ? stack->callers[depth] : stack->frame);
}

static uint32_t row_at(const struct tree *tree, uint32_t leaf, uint32_t depth)
{
	return answer_row(tree->answer, tree->answer->leaves.items[leaf].task,
			  code_at(tree, &tree->stacks[leaf], depth));
}

static struct amount *set_at(const struct tree *tree, uint32_t set)
{
	return tree->profile->inclusive.items + set * tree->profile->events.count;
}

/* Adds to a set, which is made if it is 0. `more` is a set, unless `amounts` are given. */
static void add_to_set(struct tree *tree, uint32_t *set, uint32_t more,
		       const struct amount *amounts)
{
	amount_vector *all = &tree->profile->inclusive;
	size_t events = tree->profile->events.count;
	if (!*set) {
		*set = (uint32_t)(all->count / events);
		vector_resize(all, all->count + events);
	}
	amounts_add(set_at(tree, *set), amounts ?: set_at(tree, more), events);
}

/* By object alone, a call within an object is no step down. */
static void join_repeats(struct answer *answer, struct leaf *leaf, u32_vector *frames)
{
	struct path callers = path_at(&answer->paths, leaf->callers);
	frames->count = 0;
	for (size_t i = 0; i <= callers.count; i++) {
		uint32_t frame = i < callers.count ? callers.items[i] : leaf->frame;
		if (frames->count && frame_code(*vector_last(frames)) == frame_code(frame))
			*vector_last(frames) |= frame;
		else
			vector_push(frames, frame);
	}
	leaf->frame = frames->items[--frames->count];
	leaf->callers = string_table_add_bytes(&answer->paths, frames->items,
					       frames->count * sizeof(uint32_t));
}

/* Its length is 0 if the view's root is not in it. A recursive root counts by its outermost call.
 */
static struct leaf_stack stack_of(const struct tree *tree, const struct leaf *leaf)
{
	struct path path = path_at(&tree->answer->paths, leaf->callers);
	uint32_t count = (uint32_t)path.count, root = 0;
	if (tree->profile->view.root) {
		while (root < count && !(path.items[root] & FRAME_IS_ROOT))
			root++;
		if (root == count && !(leaf->frame & FRAME_IS_ROOT))
			return (struct leaf_stack){ 0 };
	}
	if (tree->upward)
		return (struct leaf_stack){ path.items + root, root + 1,
					    root < count ? path.items[root] : leaf->frame };
	return (struct leaf_stack){ path.items + root, count - root + 1, leaf->frame };
}

/* Splits a list by the frame at `depth`, onto `pending`. Those that end before are the node's own.
 */
static void split(struct tree *tree, uint32_t list, uint32_t depth, uint32_t node)
{
	size_t first = tree->pending.count;
	for (uint32_t next; list; list = next) {
		struct leaf_stack *stack = &tree->stacks[list - 1];
		next = stack->next;
		if (stack->length == depth) {
			stack->node = node;
			tree->nodes.items[node].is_unseen |=
				tree->answer->leaves.items[list - 1].is_unseen;
			add_to_set(tree, &tree->nodes.items[node].own, 0,
				   leaf_amounts(tree->answer, list - 1));
			continue;
		}
		/* Tasks part at the top. */
		uint32_t key = depth ? code_at(tree, stack, depth) : row_at(tree, list - 1, 0);
		if (key >= tree->list_by_key.count)
			vector_resize(&tree->list_by_key, (size_t)key + 1);
		uint32_t *place = &tree->list_by_key.items[key];
		if (!*place) {
			vector_push(&tree->pending, 0);
			*place = (uint32_t)tree->pending.count;
		}
		stack->next = tree->pending.items[*place - 1];
		tree->pending.items[*place - 1] = list;
	}
	for (size_t i = first; i < tree->pending.count; i++) {
		uint32_t leaf = tree->pending.items[i] - 1;
		tree->list_by_key.items[depth ? code_at(tree, &tree->stacks[leaf], depth)
					      : row_at(tree, leaf, 0)] = 0;
	}
}

/* The first depth after `from` at which the stacks of a list part, or one ends. */
static uint32_t end_of_branch(const struct tree *tree, uint32_t list, uint32_t from)
{
	const struct leaf_stack *first = &tree->stacks[list - 1];
	/* Upward, the root has counts of its own, which only the last row of a branch can. */
	uint32_t end = tree->upward && !from ? 1 : first->length;
	for (uint32_t at = first->next; at && end > from + 1; at = tree->stacks[at - 1].next) {
		const struct leaf_stack *other = &tree->stacks[at - 1];
		uint32_t depth = from + 1;
		end = MIN(end, other->length);
		while (depth < end && code_at(tree, other, depth) == code_at(tree, first, depth))
			depth++;
		end = depth;
	}
	return end;
}

static struct profile_row first_row(const struct tree *tree, uint32_t index)
{
	const struct tree_node *node = &tree->nodes.items[index];
	return (struct profile_row){ tree->profile->rows.items[node->row].key,
				     set_at(tree, node->to - node->from == 1 ? node->own : 0),
				     set_at(tree, node->inclusive) };
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	struct profile_row a = first_row(tree, *(const uint32_t *)left);
	struct profile_row b = first_row(tree, *(const uint32_t *)right);
	return rows_compare(&a, &b, tree->profile);
}

/* The nodes on `pending` from `first` on become its callees; the small ones, as one. */
static void adopt_callees(struct tree *tree, uint32_t index, size_t first)
{
	struct tree_node node = tree->nodes.items[index];
	struct tree_node other = { 0, node.to, node.to + 1 };
	node.first_callee = (uint32_t)tree->callees.count;
	for (size_t i = first; i < tree->pending.count; i++) {
		uint32_t callee = tree->pending.items[i], set = tree->nodes.items[callee].inclusive;
		add_to_set(tree, &node.inclusive, set, NULL);
		node.is_unseen |= tree->nodes.items[callee].is_unseen;
		struct profile_row row = first_row(tree, callee);
		if (row_is_below_limit(tree->profile, &row) &&
		    (index || !tree->profile->view.root)) {
			add_to_set(tree, &other.own, set, NULL);
			other.is_unseen |= tree->nodes.items[callee].is_unseen;
		} else {
			vector_push(&tree->callees, callee);
		}
	}
	tree->pending.count = first;
	if (other.own) {
		other.inclusive = other.own;
		other.row = answer_other_row(tree->answer);
		vector_push(&tree->callees, (uint32_t)tree->nodes.count);
		vector_push(&tree->nodes, other);
	}
	node.callees = (uint32_t)tree->callees.count - node.first_callee;
	if (node.callees > 1)
		qsort_r(tree->callees.items + node.first_callee, node.callees, sizeof(uint32_t),
			compare_nodes, tree);
	if (node.inclusive)
		add_to_set(tree, &node.inclusive, node.own, NULL);
	node.inclusive = node.inclusive ?: node.own;
	tree->nodes.items[index] = node;
}

static uint32_t grow(struct tree *tree, uint32_t list, struct tree_node node)
{
	uint32_t index = (uint32_t)tree->nodes.count;
	size_t first = tree->pending.count;
	vector_push(&tree->nodes, node);
	split(tree, list, node.to, index);
	for (size_t i = first; i < tree->pending.count; i++) {
		uint32_t part = tree->pending.items[i];
		uint32_t callee = grow(tree, part,
				       (struct tree_node){ part - 1, node.to,
							   end_of_branch(tree, part, node.to),
							   row_at(tree, part - 1, node.to) });
		tree->pending.items[i] = callee;
	}
	adopt_callees(tree, index, first);
	return index;
}

/* Upward, the samples fell in the root or below it, so no caller has counts of its own. */
static void give_own_counts_to_roots(struct tree *tree)
{
	struct answer *answer = tree->answer;
	CLEANUP(map_deinit) struct map node_by_row = { 0 };
	vector_for_each(node, &tree->nodes) {
		node->own = 0;
		if (node->to == 1)
			map_set(&node_by_row, node->row, 0, (uint32_t)(node - tree->nodes.items));
	}
	for (uint32_t leaf = 0; leaf < answer->leaves.count; leaf++) {
		const struct leaf_stack *stack = &tree->stacks[leaf];
		if (stack->length &&
		    frame_code(answer->leaves.items[leaf].frame) == frame_code(stack->frame))
			add_to_set(
				tree,
				&tree->nodes
					 .items[*map_find(&node_by_row, row_at(tree, leaf, 0), 0)]
					 .own,
				0, leaf_amounts(answer, leaf));
	}
}

static struct error *list_callees(struct tree *tree, const struct tree_node *caller)
{
	struct profile *profile = tree->profile;
	for (uint32_t i = 0; i < caller->callees; i++) {
		struct tree_node *node =
			&tree->nodes.items[tree->callees.items[caller->first_callee + i]];
		struct branch branch = { .length = node->to - node->from,
					 .first_call = profile->calls.count };
		vector_push(&profile->calls, node->row);
		for (uint32_t depth = node->from + 1; depth < node->to; depth++)
			vector_push(&profile->calls, row_at(tree, node->stack, depth));
		TRY(check_table_size(profile->rows.count, 1));
		branch.last = profile->rows.items[*vector_last(&profile->calls)];
		branch.last.amounts = set_at(tree, node->own);
		branch.last.inclusive = set_at(tree, node->inclusive);
		branch.last.depth = node->to - 1;
		branch.last.is_unseen = node->is_unseen;
		unseen_settle_row(profile, &branch.last);
		branch.last.blended &= node->own != 0;
		vector_push(&profile->branches, branch);
		node->branch = (uint32_t)profile->branches.count;
		TRY(list_callees(tree, node));
	}
	return NULL;
}

struct error *tree_make(struct answer *answer)
{
	struct profile *profile = answer->profile;
	CLEANUP(tree_deinit) struct tree tree = { answer, profile, profile->view.upward };
	tree.stacks = xcalloc(answer->leaves.count, sizeof(*tree.stacks));
	vector_resize(&profile->inclusive, profile->events.count);
	AUTO_VECTOR u32_vector frames = { 0 };
	bool by_object = sort_naming_field(&profile->sort) == FIELD_OBJECT;
	uint32_t list = 0;
	for (uint32_t i = 0; i < answer->leaves.count; i++) {
		if (answer->leaves.items[i].frame == FRAME_LEFT_OUT ||
		    !(keeps_empty_rows(answer) ||
		      amounts_hold_any(profile, leaf_amounts(answer, i))))
			continue;
		if (by_object)
			join_repeats(answer, &answer->leaves.items[i], &frames);
		tree.stacks[i] = stack_of(&tree, &answer->leaves.items[i]);
		if (tree.stacks[i].length) {
			tree.stacks[i].next = list;
			list = i + 1;
		}
	}
	grow(&tree, list, (struct tree_node){ 0 });
	if (tree.upward && !profile->view.lists_stacks)
		give_own_counts_to_roots(&tree);
	TRY(list_callees(&tree, tree.nodes.items));
	for (size_t leaf = 0; leaf < profile->row_by_leaf.count; leaf++)
		profile->row_by_leaf.items[leaf] =
			tree.nodes.items[tree.stacks[leaf].node].branch - 1;
	return NULL;
}
