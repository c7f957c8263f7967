#include "report/html/frame_tree.h"

#include "base/encode.h"

void frame_tree_init(struct frame_tree *tree)
{
	uint32_t root = frame_tree_label(tree, (struct label){ "[total]", NULL, LABEL_NOTE });
	vector_push(&tree->nodes, (struct node){ 0, root });
}

void frame_tree_deinit(struct frame_tree *tree)
{
	vector_deinit(&tree->nodes);
	map_deinit(&tree->node_by_parent);
	string_table_deinit(&tree->labels);
}

uint32_t frame_tree_label(struct frame_tree *tree, struct label label)
{
	return string_table_add_bytes(&tree->labels, &label, sizeof(label));
}

uint32_t frame_tree_child(struct frame_tree *tree, uint32_t parent, uint32_t label)
{
	uint32_t node =
		*map_insert(&tree->node_by_parent, parent, label, (uint32_t)tree->nodes.count);
	if (node == tree->nodes.count)
		vector_push(&tree->nodes, (struct node){ parent, label });
	return node;
}

void write_labels(struct data_writer *facts, const char *key, const struct frame_tree *tree)
{
	open_list(facts, key);
	for (uint32_t i = 0; i < tree->labels.strings.count; i++) {
		const struct label *label = (const void *)string_table_get(&tree->labels, i);
		open_list(facts, NULL);
		write_text(facts, NULL, label->name);
		write_text(facts, NULL, label->object);
		write_number(facts, NULL, label->kind);
		write_number(facts, NULL, label->twin);
		write_number(facts, NULL, label->start);
		close_list(facts);
	}
	close_list(facts);
}

void encode_nodes(byte_vector *bytes, const struct frame_tree *tree)
{
	encode_varint(bytes, tree->nodes.count);
	for (size_t node = 0; node < tree->nodes.count; node++) {
		encode_varint(bytes, node - tree->nodes.items[node].parent);
		encode_varint(bytes, tree->nodes.items[node].label);
	}
}
