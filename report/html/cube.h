/* Readouts summed by slice of time, call stack and row, so that a page can sum any run of slices.
 */
#pragma once

#include "query/conclusions.h"
#include "report/html/spans.h"

/* These bound the size of a page, and the time that it takes to open. */
enum {
	SLICES_MAX = 1000,
	NODES_MAX = 250000,
	CELLS_MAX = 1500000,
};

struct cell {
	uint32_t node, facet;
	uint32_t series; /* an array of struct placed_event */
	uint32_t leaf; /* of the table's profile */
	uint16_t slice;
	uint8_t code; /* see cell_code() */
	uint32_t first_sum; /* the number of readouts, then a count for each column of the series */
};

struct cells {
	VECTOR(struct cell) list;
	u64_vector sums;
	size_t merged; /* how many there were when equal ones were last joined */
};

/* All zeros is an empty one. */
struct cube {
	uint64_t from_ns, to_ns; /* as in a settled filter */
	uint64_t end_ns, step_ns; /* the first slice begins at `from_ns` */
	uint16_t gap_causes[SLICES_MAX]; /* a bit for each cause whose gaps may have built up there
					  */
	bool off[SLICES_MAX]; /* counting was switched off */
	bool has_stacks, some_tasks;
	bool has_path, has_whole_path; /* the second if it begins at an exit */
	bool leaders_track_time; /* so where they have no readouts, nothing ran */
	const char
		*rooted; /* "callers" or "callees" if the tree is that of one function; or NULL */
	bool folded; /* small nodes were merged */
	struct frame_tree tree;
	struct string_table series;
	struct facets facets;
	struct spans spans;
	char *command, *plain_command, *tids; /* as in page/types.d.ts */
	struct conclusions conclusions;
	struct profile lines;
	struct cells cells;
};

void cube_deinit(struct cube *cube);

static inline uint32_t cube_slices(const struct cube *cube)
{
	return (uint32_t)((cube->end_ns - 1 - cube->from_ns) / cube->step_ns) + 1;
}

static inline uint32_t cube_series_width(const struct cube *cube, uint32_t series)
{
	return (uint32_t)(cube->series.strings.items[series].length / sizeof(struct placed_event));
}

static inline const struct placed_event *cube_series(const struct cube *cube, uint32_t series)
{
	return (const void *)string_table_get(&cube->series, series);
}

/* page/cube.js takes it apart. */
static inline uint8_t cell_code(const struct placed_sum *sum)
{
	return (uint8_t)(sum->cause << 3 | sum->has_task << 2 | sum->kind);
}

void cube_add(struct cube *cube, struct cell cell, uint64_t readouts, const uint64_t *counts);
/* Makes the slices reach `end_ns` and be at least `step_ns` long, by merging them if need be. */
void cube_extend(struct cube *cube, uint64_t end_ns, uint64_t step_ns);
/*
 * After the last readout. It moves the cells to `new_nodes`, brings their number within the limit,
 * and puts them in order of time.
 */
void cube_finish(struct cube *cube, const uint32_t *new_nodes);
