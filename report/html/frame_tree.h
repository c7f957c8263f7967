/* Stacks as a tree of named frames, as a page holds them. */
#pragma once

#include "base/data_writer.h"
#include "base/string_table.h"

/* In the order of `FrameKind` in page/types.d.ts. */
enum label_kind {
	LABEL_USER,
	LABEL_KERNEL,
	LABEL_TASK,
	LABEL_GAP,
	LABEL_TAIL,
	LABEL_NOTE,
};

/* What a node of the call tree is called. It has no padding, and its texts are the profile's. */
struct label {
	const char *name, *object;
	uint32_t kind, twin; /* the second as in a row's key */
	uint64_t start; /* of a function that has a twin; else 0 */
};

/* Node 0 is the root. */
struct node {
	uint32_t parent; /* a lower node */
	uint32_t label;
};

struct frame_tree {
	VECTOR(struct node) nodes;
	struct map node_by_parent;
	struct string_table labels;
};

/* Gives a tree of all zeros its root. */
void frame_tree_init(struct frame_tree *tree);
void frame_tree_deinit(struct frame_tree *tree);

uint32_t frame_tree_label(struct frame_tree *tree, struct label label);
/* The child with that label, which is added if it is new. */
uint32_t frame_tree_child(struct frame_tree *tree, uint32_t parent, uint32_t label);

void write_labels(struct data_writer *facts, const char *key, const struct frame_tree *tree);
/* For readTree() in page/trees.js. */
void encode_nodes(byte_vector *bytes, const struct frame_tree *tree);
