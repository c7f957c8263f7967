#include "report/html/cube.h"

#include "base/arithmetic.h"

enum {
	STEP_MIN_NS = 1000,
	/* Merging these would leave no timeline, however many cells it saved. */
	SLICES_FEW = 100,
};

static void cells_deinit(struct cells *cells)
{
	vector_deinit(&cells->list);
	vector_deinit(&cells->sums);
	map_deinit(&cells->by_key);
}

void cube_deinit(struct cube *cube)
{
	vector_deinit(&cube->nodes);
	map_deinit(&cube->node_by_parent);
	string_table_deinit(&cube->labels);
	string_table_deinit(&cube->series);
	cells_deinit(&cube->cells);
	string_table_deinit(&cube->regions);
	vector_deinit(&cube->threads);
	map_deinit(&cube->thread_by_tid);
	free(cube->command);
	free(cube->tids);
	profile_deinit(&cube->lines);
}

uint32_t cube_label(struct cube *cube, struct label label)
{
	return string_table_add_bytes(&cube->labels, &label, sizeof(label));
}

uint32_t cube_child(struct cube *cube, uint32_t parent, uint32_t label)
{
	uint32_t node =
		*map_insert(&cube->node_by_parent, parent, label, (uint32_t)cube->nodes.count);
	if (node == cube->nodes.count)
		vector_push(&cube->nodes, (struct node){ parent, label });
	return node;
}

void cube_add(struct cube *cube, struct cell cell, uint64_t readouts, const uint64_t *counts)
{
	struct cells *cells = &cube->cells;
	uint32_t width = cube_series_width(cube, cell.series);
	uint64_t rest = (uint64_t)cell.thread << 24 | cell.region << 18 | cell.slice << 8 |
			cell.kind << 6 | cell.cause << 1 | cell.has_task;
	uint32_t index =
		*map_insert(&cells->by_key, (uint64_t)cell.node << 32 | cell.leaf,
			    (uint64_t)cell.series << 40 | rest, (uint32_t)cells->list.count);
	if (index == cells->list.count) {
		cell.first_sum = cells->sums.count;
		vector_push(&cells->list, cell);
		vector_resize(&cells->sums, cell.first_sum + 1 + width);
	}
	uint64_t *sums = cells->sums.items + cells->list.items[index].first_sum;
	*sums++ += readouts;
	for (uint32_t i = 0; i < width; i++)
		sums[i] += counts[i];
}

/* Joins each `merged` slices into one, and moves the cells to `new_nodes` unless that is NULL. */
static void regroup(struct cube *cube, uint32_t merged, const uint32_t *new_nodes)
{
	CLEANUP(cells_deinit) struct cells old = cube->cells;
	cube->cells = (struct cells){ 0 };
	map_deinit(&old.by_key);
	vector_for_each(cell, &old.list) {
		const uint64_t *sums = old.sums.items + cell->first_sum;
		cell->slice /= merged;
		cell->node = new_nodes ? new_nodes[cell->node] : cell->node;
		cube_add(cube, *cell, sums[0], sums + 1);
	}
}

static void lengthen_slices(struct cube *cube)
{
	uint32_t merged = round_step_factor(cube->step_ns);
	cube->step_ns *= merged;
	regroup(cube, merged, NULL);
	for (uint32_t slice = 1; slice < SLICES_MAX; slice++) {
		cube->gap_causes[slice / merged] |= cube->gap_causes[slice];
		cube->gap_causes[slice] = 0;
		cube->off[slice / merged] =
			cube->off[slice] && (slice % merged == 0 || cube->off[slice / merged]);
	}
}

void cube_extend(struct cube *cube, uint64_t end_ns, uint64_t step_ns)
{
	if (!cube->nodes.count) {
		struct label root = { "[total]", NULL, LABEL_NOTE };
		vector_push(&cube->nodes, (struct node){ 0, cube_label(cube, root) });
		vector_push(&cube->threads, (struct origin){ 0, UNKNOWN_ID, UNKNOWN_ID });
		string_table_add(&cube->regions, "");
		cube->step_ns = STEP_MIN_NS;
		cube->end_ns = cube->from_ns + 1;
	}
	cube->end_ns = MAX(cube->end_ns, end_ns);
	uint64_t span_ns = subtract_or_zero(cube->end_ns, cube->from_ns);
	while (cube->step_ns < step_ns || cube->step_ns <= span_ns / SLICES_MAX)
		lengthen_slices(cube);
}

static int compare_cells(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;
	return COMPARE(a->slice, b->slice) ?:
		       COMPARE(a->node, b->node) ?:
						   COMPARE(a->first_sum, b->first_sum);
}

void cube_finish(struct cube *cube, const uint32_t *new_nodes)
{
	regroup(cube, 1, new_nodes);
	while (cube->cells.list.count > CELLS_MAX && cube_slices(cube) > SLICES_FEW)
		lengthen_slices(cube);
	map_deinit(&cube->cells.by_key);
	vector_sort(&cube->cells.list, compare_cells);
}
