/* Readouts summed by slice of time, call stack and row, so that a page can sum any run of slices.
 */
#pragma once

#include "query/query.h"

/* These bound the size of a page, and the time that it takes to open. */
enum {
	SLICES_MAX = 1000,
	NODES_MAX = 250000,
	CELLS_MAX = 1500000,
	THREADS_MAX = 1024,
	REGION_LANES_MAX = 64,
};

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

struct cell {
	uint32_t slice, node;
	uint32_t series; /* an array of struct placed_event */
	uint32_t leaf; /* of the table's profile */
	uint16_t thread, region; /* 0 for none, and for those past the limits */
	uint8_t kind, cause;
	bool has_task;
	size_t first_sum; /* the number of readouts, then a count for each column of the series */
};

struct cells {
	VECTOR(struct cell) list;
	u64_vector sums;
	struct map by_key;
};

/* All zeros is an empty one. */
struct cube {
	uint64_t from_ns, to_ns; /* as in a settled filter */
	uint64_t end_ns, step_ns; /* the first slice begins at `from_ns` */
	uint16_t gap_causes[SLICES_MAX]; /* a bit for each cause whose gaps may have built up there
					  */
	bool off[SLICES_MAX]; /* counting was switched off */
	bool has_stacks, some_tasks;
	bool leaders_track_time; /* so where they have no readouts, nothing ran */
	const char
		*rooted; /* "callers" or "callees" if the tree is that of one function; or NULL */
	bool folded; /* small nodes were merged */
	VECTOR(struct node) nodes;
	struct map node_by_parent;
	struct string_table labels, series, regions;
	VECTOR(struct origin) threads;
	struct map thread_by_tid;
	char *command, *tids; /* as in page/types.d.ts */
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

uint32_t cube_label(struct cube *cube, struct label label);
/* The child with that label, which is added if it is new. */
uint32_t cube_child(struct cube *cube, uint32_t parent, uint32_t label);
void cube_add(struct cube *cube, struct cell cell, uint64_t readouts, const uint64_t *counts);
/* Makes the slices reach `end_ns` and be at least `step_ns` long, by merging them if need be. */
void cube_extend(struct cube *cube, uint64_t end_ns, uint64_t step_ns);
/*
 * After the last readout. It moves the cells to `new_nodes`, brings their number within the limit,
 * and puts them in order of time.
 */
void cube_finish(struct cube *cube, const uint32_t *new_nodes);
