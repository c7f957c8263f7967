#include "report/html/cube.h"

#include "base/arithmetic.h"

enum {
	STEP_MIN_NS = 1000,
	/* Merging these would leave no timeline, however many cells it saved. */
	SLICES_FEW = 100,
	DIGIT_BITS = 10, /* of the sort. A slice is one digit */
	DIGITS = 1 << DIGIT_BITS,
};

static void cells_deinit(struct cells *cells)
{
	vector_deinit(&cells->list);
	vector_deinit(&cells->sums);
}

void cube_deinit(struct cube *cube)
{
	frame_tree_deinit(&cube->tree);
	string_table_deinit(&cube->series);
	cells_deinit(&cube->cells);
	facets_deinit(&cube->facets);
	spans_deinit(&cube->spans);
	free(cube->command);
	free(cube->plain_command);
	free(cube->tids);
	conclusions_deinit(&cube->conclusions);
	profile_deinit(&cube->lines);
}

/* A shift of 32 stands for the slice. */
static inline uint32_t digit_of(const struct cell *cell, unsigned shift)
{
	return shift == 32 ? cell->slice : cell->node >> shift & (DIGITS - 1);
}

static void sort_by_digit(struct cells *cells, struct cells *spare, unsigned shift)
{
	size_t starts[DIGITS + 1] = { 0 };
	vector_for_each(cell, &cells->list)
		starts[digit_of(cell, shift) + 1]++;
	if (starts[1] == cells->list.count)
		return;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	spare->list.count = 0;
	struct cell *sorted = vector_extend(&spare->list, cells->list.count);
	vector_for_each(cell, &cells->list)
		sorted[starts[digit_of(cell, shift)]++] = *cell;
	typeof(cells->list) old = cells->list;
	cells->list = spare->list;
	spare->list = old;
}

static int compare_alike(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;
	return COMPARE(a->facet, b->facet) ?: COMPARE(a->leaf, b->leaf) ?:
		       COMPARE(a->series, b->series) ?: COMPARE(a->code, b->code);
}

/* Puts them in order of time and node, and joins the equal ones. A map would miss the cache. */
static void merge_cells(struct cube *cube)
{
	struct cells *cells = &cube->cells;
	CLEANUP(cells_deinit) struct cells spare = { 0 };
	for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS)
		sort_by_digit(cells, &spare, shift);
	sort_by_digit(cells, &spare, 32);
	spare.sums = cells->sums;
	cells->sums = (u64_vector){ 0 };
	struct cell *list = cells->list.items;
	size_t kept = 0;
	for (size_t first = 0, end = 0; first < cells->list.count; first = end) {
		while (end < cells->list.count && list[end].node == list[first].node &&
		       list[end].slice == list[first].slice)
			end++;
		if (end - first > 1)
			qsort(list + first, end - first, sizeof(*list), compare_alike);
		for (size_t at = first; at < end; at++) {
			const uint64_t *sums = spare.sums.items + list[at].first_sum;
			uint32_t width = 1 + cube_series_width(cube, list[at].series);
			if (at > first && !compare_alike(&list[at], &list[kept - 1])) {
				for (uint32_t i = 0; i < width; i++)
					cells->sums.items[list[kept - 1].first_sum + i] += sums[i];
				continue;
			}
			list[kept] = list[at];
			list[kept++].first_sum = (uint32_t)cells->sums.count;
			vector_append(&cells->sums, sums, width);
		}
	}
	cells->merged = cells->list.count = kept;
}

void cube_add(struct cube *cube, struct cell cell, uint64_t readouts, const uint64_t *counts)
{
	struct cells *cells = &cube->cells;
	if (cells->list.count > 2 * MAX(cells->merged, (size_t)CELLS_MAX))
		merge_cells(cube);
	if (cells->sums.count > UINT32_MAX - GROUP_EVENTS_MAX)
		out_of_memory();
	cell.first_sum = (uint32_t)cells->sums.count;
	vector_push(&cells->list, cell);
	vector_push(&cells->sums, readouts);
	vector_append(&cells->sums, counts, cube_series_width(cube, cell.series));
}

static void lengthen_slices(struct cube *cube)
{
	uint32_t merged = round_step_factor(cube->step_ns);
	cube->step_ns *= merged;
	vector_for_each(cell, &cube->cells.list)
		cell->slice /= merged;
	for (uint32_t slice = 1; slice < SLICES_MAX; slice++) {
		cube->gap_causes[slice / merged] |= cube->gap_causes[slice];
		cube->gap_causes[slice] = 0;
		cube->off[slice / merged] =
			cube->off[slice] && (slice % merged == 0 || cube->off[slice / merged]);
	}
}

void cube_extend(struct cube *cube, uint64_t end_ns, uint64_t step_ns)
{
	if (!cube->step_ns) {
		cube->step_ns = STEP_MIN_NS;
		cube->end_ns = cube->from_ns + 1;
	}
	cube->end_ns = MAX(cube->end_ns, end_ns);
	uint64_t span_ns = subtract_or_zero(cube->end_ns, cube->from_ns);
	while (cube->step_ns < step_ns || cube->step_ns <= span_ns / SLICES_MAX)
		lengthen_slices(cube);
}

void cube_finish(struct cube *cube, const uint32_t *new_nodes)
{
	vector_for_each(cell, &cube->cells.list)
		cell->node = new_nodes[cell->node];
	merge_cells(cube);
	while (cube->cells.list.count > CELLS_MAX && cube_slices(cube) > SLICES_FEW) {
		lengthen_slices(cube);
		merge_cells(cube);
	}
}
