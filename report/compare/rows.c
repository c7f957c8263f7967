/* The rows of a pairing below its totals: tested, and put in order. */
#include "base/arithmetic.h"
#include "query/ratios.h"
#include "report/compare/builder.h"

enum {
	NO_ROW = UINT32_MAX,
};

/* One function's count of one event. */
struct function_count {
	uint32_t function, event;
	uint32_t code; /* the last one seen, if possible in a new run; it gives the path */
	bool code_is_new;
	bool is_sum; /* of several pieces of code in some run */
	bool is_unknown; /* in some run */
	struct quantity quantity;
	/* Of the round at hand, where several pieces of code may be one function. */
	bool present[2];
	struct measurement measured[2];
	struct compared_row row;
};

struct function_counts {
	VECTOR(struct function_count) list;
	struct map by_key;
	u32_vector row_by_function; /* itself, [other] or NO_ROW */
};

static void cells_deinit(struct function_counts *cells)
{
	vector_deinit(&cells->list);
	map_deinit(&cells->by_key);
	vector_deinit(&cells->row_by_function);
}

static void add_run(struct function_counts *cells, const struct inventory *inventory,
		    const struct run *run, size_t side, u32_vector *touched)
{
	for (size_t i = 0; run && i < run->share_count; i++) {
		const struct share *share = &run->shares[i];
		uint32_t own = inventory->function_by_code.items[share->code];
		uint32_t function = cells->row_by_function.items[own];
		if (function == NO_ROW)
			continue;
		uint32_t index = *map_insert(&cells->by_key, function, share->event,
					     (uint32_t)cells->list.count);
		if (index == cells->list.count)
			vector_push(&cells->list,
				    (struct function_count){ function, share->event });
		struct function_count *cell = &cells->list.items[index];
		if (!cell->present[0] && !cell->present[1])
			vector_push(touched, index);
		if (!cell->present[side])
			cell->measured[side] = (struct measurement){ 0 };
		cell->is_unknown |= share->is_unknown;
		cell->is_sum |= cell->present[side];
		cell->present[side] = true;
		if (function == own && side >= cell->code_is_new)
			cell->code = share->code;
		cell->code_is_new |= side;
		cell->measured[side].value += share->measured.value;
		cell->measured[side].sampling_variance += share->measured.sampling_variance;
	}
}

static void sum_cells(struct function_counts *cells, const struct inventory *inventory,
		      const struct run_lineup *lineup)
{
	cells->list.count = 0;
	map_clear(&cells->by_key);
	for (size_t i = 0; i < lineup_length(lineup); i++) {
		AUTO_VECTOR u32_vector touched = { 0 };
		for (size_t side = 0; side < 2; side++)
			add_run(cells, inventory, lineup_run(lineup, side, i), side, &touched);
		vector_for_each(index, &touched) {
			struct function_count *cell = &cells->list.items[*index];
			quantity_add(&cell->quantity, cell->present[0] ? &cell->measured[0] : NULL,
				     cell->present[1] ? &cell->measured[1] : NULL);
			cell->present[0] = cell->present[1] = false;
		}
	}
}

static bool reaches_limit(const struct comparison *comparison, const struct function_count *cell,
			  const struct pairing *pairing)
{
	const struct compared_event *event = &comparison->events.items[cell->event];
	for (size_t i = 0; i < pairing->total_count && !event->is_metric; i++) {
		const struct contrast *total = &pairing->rows.items[i].contrast;
		for (size_t side = 0; pairing->rows.items[i].event == event && side < 2; side++) {
			const struct series *runs = &cell->quantity.sides[side];
			if (!is_below_limit(runs->mean * runs->added / (double)pairing->runs[side],
					    side ? total->new : total->base,
					    comparison->view.least_share))
				return true;
		}
	}
	return false;
}

struct change {
	double size;
	uint32_t function;
};

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return COMPARE(b->size, a->size) ?: COMPARE(a->function, b->function);
}

/* Of the rows that are kept, only the first stay: those in which the event changed most. */
static void keep_first(const struct function_counts *cells, uint32_t event,
		       const struct pairing *pairing, uint64_t limit, bool *kept)
{
	AUTO_VECTOR VECTOR(struct change) changes = { 0 };
	vector_for_each(cell, &cells->list) {
		const struct series *sides = cell->quantity.sides;
		double change = sides[1].mean * sides[1].added / (double)pairing->runs[1] -
				sides[0].mean * sides[0].added / (double)pairing->runs[0];
		if (cell->event == event && cell->function > CODE_TAIL && kept[cell->function])
			vector_push(&changes, (struct change){ fabs(change), cell->function });
	}
	vector_sort(&changes, compare_changes);
	memset(kept, 0, cells->row_by_function.count * sizeof(*kept));
	for (size_t i = 0; i < changes.count && i < limit; i++)
		kept[changes.items[i].function] = true;
}

/* What is small on both sides joins its caller's [other]. Inclusive rows overlap, so they only go.
 */
static void fold_small(struct function_counts *cells, struct comparison_builder *builder,
		       uint32_t first_event, const struct pairing *pairing)
{
	struct inventory *inventory = &builder->inventory;
	const struct view *view = &builder->comparison->view;
	size_t count = cells->row_by_function.count;
	AUTO_FREE bool *kept = xcalloc(count, sizeof(*kept));
	vector_for_each(cell, &cells->list)
		kept[cell->function] |= reaches_limit(builder->comparison, cell, pairing);
	if (view->limit)
		keep_first(cells, first_event, pairing, view->limit, kept);
	for (uint32_t function = CODE_TAIL + 1; function < count; function++) {
		uint32_t caller = inventory->functions.items[function].caller;
		bool has_place = !view->children && (!caller || kept[caller]);
		if (!kept[function])
			cells->row_by_function.items[function] =
				has_place ? inventory_other(inventory, caller) : NO_ROW;
	}
}

static double size_of_difference(const struct compared_row *row)
{
	return fabs(row->contrast.new - row->contrast.base);
}

static int compare_cells(const void *left, const void *right, void *inventory)
{
	const struct function_count *first = *(const struct function_count *const *)left,
				    *second = *(const struct function_count *const *)right;
	const struct matched_function *functions =
		((const struct inventory *)inventory)->functions.items;
	const struct compared_row *a = &first->row, *b = &second->row;
	return COMPARE(functions[first->function].caller, functions[second->function].caller) ?:
	       COMPARE(size_of_difference(b), size_of_difference(a)) ?:
	       COMPARE(b->contrast.base, a->contrast.base) ?:
	       strcmp(a->symbol ?: "", b->symbol ?: "") ?:
	       strcmp(a->object ?: "", b->object ?: "") ?: COMPARE(first->function, second->function);
}

static const struct row_key *keep_key(struct comparison *comparison, struct row_key key)
{
	row_key_keep(&key, &comparison->text);
	return (const void *)string_table_get(
		&comparison->text, string_table_add_bytes(&comparison->text, &key, sizeof(key)));
}

static struct compared_row row_of(struct comparison_builder *builder,
				  const struct function_count *cell, const struct design *design)
{
	struct comparison *comparison = builder->comparison;
	const struct inventory *inventory = &builder->inventory;
	const char *path = inventory_path(inventory, cell->code),
		   *symbol = inventory_symbol(inventory, cell->function);
	struct test test = test_of(&cell->quantity, design);
	return (struct compared_row){
		*symbol ? comparison_keep(comparison, symbol) : NULL,
		path ? comparison_keep(comparison, path) : NULL,
		&comparison->events.items[cell->event],
		contrast_tested(&test),
		keep_key(comparison, *inventory_detail(inventory, cell->function)),
	};
}

/* A run with no exact call says nothing of what a call takes. False if a side has no other. */
static bool keep_runs_with_calls(struct comparison_builder *builder,
				 const struct function_count *cell, struct design *design)
{
	for (size_t side = 0; side < 2; side++)
		design->runs[side] = (size_t)cell->quantity.sides[side].added;
	design->paired &= design->runs[0] == design->runs[1];
	if (!design->runs[0] || !design->runs[1])
		findings_add(&builder->comparison->findings, FINDING_INEXACT_CALLS,
			     "%s has exact calls on one side only, so it is not compared",
			     inventory_detail(&builder->inventory, cell->function)->region
				     ?: NAME_OF_OTHER);
	return design->runs[0] && design->runs[1] && !cell->is_sum;
}

/* The cells of one event, those of one caller together. */
struct caller_order {
	VECTOR(struct function_count *) cells;
	uint32_t *first_by_caller; /* from 1 */
	const struct matched_function *functions;
};

static void add_callees(const struct caller_order *order, uint32_t caller, uint32_t depth,
			struct pairing *pairing)
{
	for (uint32_t at = order->first_by_caller[caller]; at && at <= order->cells.count; at++) {
		struct function_count *cell = order->cells.items[at - 1];
		if (order->functions[cell->function].caller != caller)
			break;
		cell->row.depth = depth;
		vector_push(&pairing->rows, cell->row);
		if (cell->function != NO_CALLER)
			add_callees(order, cell->function, depth + 1, pairing);
	}
}

static void add_rows(struct comparison_builder *builder, const struct run_lineup *lineup,
		     struct function_counts *cells, uint32_t event, struct pairing *pairing)
{
	struct inventory *inventory = &builder->inventory;
	struct design design = lineup_design(lineup, builder->comparison, event, false);
	struct caller_order order = { .first_by_caller =
					      xcalloc(inventory->functions.count, sizeof(uint32_t)),
				      .functions = inventory->functions.items };
	vector_for_each(cell, &cells->list) {
		/* A ratio that a run lacks is unknown, not 0, and those of merged rows do not add
		 * up. */
		const struct series *sides = cell->quantity.sides;
		bool is_unknown = builder->comparison->events.items[event].is_metric &&
				  (sides[0].added + sides[1].added <
					   (double)(design.runs[0] + design.runs[1]) ||
				   cell->is_sum);
		struct design own = design;
		if (cell->event != event || is_unknown || cell->is_unknown ||
		    (builder->request->by_call && !keep_runs_with_calls(builder, cell, &own)))
			continue;
		cell->row = row_of(builder, cell, &own);
		vector_push(&order.cells, cell);
	}
	if (order.cells.count)
		qsort_r(order.cells.items, order.cells.count, sizeof(struct function_count *),
			compare_cells, inventory);
	for (size_t at = order.cells.count; at; at--)
		order.first_by_caller[order.functions[order.cells.items[at - 1]->function].caller] =
			(uint32_t)at;
	add_callees(&order, NO_CALLER, 0, pairing);
	vector_deinit(&order.cells);
	free(order.first_by_caller);
}

void compare_rows(struct comparison_builder *builder, const struct run_lineup *lineup,
		  const u32_vector *events, struct pairing *pairing)
{
	const struct view *view = &builder->comparison->view;
	CLEANUP(cells_deinit) struct function_counts cells = { 0 };
	/* Merged rows may be in one stack, and would count it twice. */
	vector_for_each(function, &builder->inventory.functions)
		vector_push(&cells.row_by_function,
			    view->children && function->is_merged
				    ? NO_ROW
				    : (uint32_t)cells.row_by_function.count);
	sum_cells(&cells, &builder->inventory, lineup);
	if (view->least_share > 0 || view->limit) {
		fold_small(&cells, builder, *events->items, pairing);
		sum_cells(&cells, &builder->inventory, lineup);
	}
	vector_for_each(event, events)
		add_rows(builder, lineup, &cells, *event, pairing);
}
