/* The frames of the flame graph. */
#pragma once

#include "report/html/cube.h"

/*
 * Adds a node for each row of `tree`, under one for its command. Past NODES_MAX, the small ones
 * share a node. Returns the node of each leaf. The labels' texts are kept in `texts`.
 */
uint32_t *nodes_add(struct cube *cube, const struct profile *tree, struct profile *texts);
