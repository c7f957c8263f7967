#include "report/html/nodes.h"

#include "base/arithmetic.h"

struct weighed {
	double weight;
	uint32_t length;
};

/* Its shares of all events, with those of its callees, so none outweighs its caller. */
static double weigh(const struct profile *tree, const struct branch *branch)
{
	double weight = 0;
	for (size_t i = 0; i < tree->events.count; i++)
		if (tree->total.amounts[i].count)
			weight += (double)branch->last.inclusive[i].count /
				  (double)tree->total.amounts[i].count;
	return weight;
}

static int heaviest_first(const void *left, const void *right)
{
	return COMPARE(((const struct weighed *)right)->weight,
		       ((const struct weighed *)left)->weight);
}

/* Half the limit is kept, since each node may gain a child for those that are not. */
static double heaviest_to_fold(const struct profile *tree)
{
	if (tree->calls.count <= NODES_MAX)
		return -1;
	AUTO_VECTOR VECTOR(struct weighed) sorted = { 0 };
	vector_for_each(branch, &tree->branches)
		vector_push(&sorted, (struct weighed){ weigh(tree, branch), branch->length });
	vector_sort(&sorted, heaviest_first);
	size_t kept = 0;
	vector_for_each(branch, &sorted)
		if ((kept += branch->length) > NODES_MAX / 2)
			return branch->weight;
	return -1;
}

static uint32_t add_node(struct cube *cube, struct profile *texts, uint32_t parent,
			 struct label label)
{
	label.name = profile_keep(texts, label.name);
	label.object = profile_keep(texts, label.object);
	return frame_tree_child(&cube->tree, parent, frame_tree_label(&cube->tree, label));
}

static uint32_t add_frame(struct cube *cube, struct profile *texts, uint32_t parent,
			  const struct profile *tree, const struct row_key *key)
{
	enum label_kind kind = key->kind == READOUT_GAP	   ? LABEL_GAP
			       : key->kind == READOUT_TAIL ? LABEL_TAIL
			       : !key->object		   ? LABEL_NOTE
			       : key->is_kernel		   ? LABEL_KERNEL
							   : LABEL_USER;
	/* Without stacks, the object stands in for the callers. */
	if (!cube->has_stacks && key->object)
		parent = add_node(cube, texts, parent, (struct label){ NULL, key->object, kind });
	return add_node(cube, texts, parent,
			(struct label){ key->symbol, key->object, kind, key->twin,
					row_twin_start(tree, key) });
}

uint32_t *nodes_add(struct cube *cube, const struct profile *tree, struct profile *texts)
{
	double limit = heaviest_to_fold(tree);
	cube->folded = limit >= 0;
	cube->rooted = !tree->view.root ? NULL : tree->view.upward ? "callers" : "callees";
	AUTO_VECTOR u32_vector by_branch = { 0 }, by_depth = { 0 };
	vector_reserve(&by_branch, tree->branches.count);
	vector_reserve(&by_depth, 1);
	uint32_t folded_below = UINT32_MAX; /* the depth of the last folded branch, while in it */
	vector_for_each(branch, &tree->branches) {
		const uint32_t *calls = tree->calls.items + branch->first_call;
		uint32_t depth = branch->last.depth + 1 - branch->length;
		if (depth > folded_below) {
			vector_push(&by_branch, *vector_last(&by_branch));
			continue;
		}
		const char *comm = tree->rows.items[*calls].key->comm ?: "[unknown]";
		uint32_t node =
			depth ? by_depth.items[depth - 1]
			      : add_node(cube, texts, 0, (struct label){ comm, NULL, LABEL_TASK });
		folded_below = weigh(tree, branch) <= limit ? depth : UINT32_MAX;
		if (folded_below == depth)
			node = add_node(cube, texts, node,
					(struct label){ "[small calls]", NULL, LABEL_NOTE });
		for (uint32_t i = 0; folded_below != depth && i < branch->length; i++)
			node = add_frame(cube, texts, node, tree, tree->rows.items[calls[i]].key);
		vector_resize(&by_depth, branch->last.depth + 1);
		*vector_last(&by_depth) = node;
		vector_push(&by_branch, node);
	}
	uint32_t *by_leaf = xcalloc(tree->row_by_leaf.count, sizeof(*by_leaf));
	for (size_t leaf = 0; leaf < tree->row_by_leaf.count; leaf++)
		if (tree->row_by_leaf.items[leaf] != UINT32_MAX)
			by_leaf[leaf] = by_branch.items[tree->row_by_leaf.items[leaf]];
	return by_leaf;
}
